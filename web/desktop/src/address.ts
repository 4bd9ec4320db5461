/** A page on a server. */
export interface Place {
  origin: string;
  path: string;
}

const onThisMachine = (url: URL) => /^(localhost|127(\.\d+){3}|\[::1\])$/.test(url.hostname);
const parse = (url: string) => (URL.canParse(url) ? new URL(url) : undefined);

export const originOf = (url: string) => parse(url)?.origin;

/** Reads an address or a pasted link. Without a scheme it is HTTPS, unless it is this machine's. */
export function parseAddress(typed: string): Place {
  const text = typed.trim();
  const bare = !text.includes("://");
  let url = parse(bare ? `https://${text}` : text);
  if (url && bare && onThisMachine(url)) url = parse(`http://${text}`);
  if (!url || !/^https?:$/.test(url.protocol) || url.username || url.password)
    throw new Error("Enter an address such as keel.example.com.");
  return { origin: url.origin, path: url.pathname + url.search + url.hash };
}

/**
 * Reads keel://HOST/sessions/…. Anyone can make such a link, so it leads to sessions and the inbox, never to a sign-in.
 * It names no scheme, so a link to the host of the `open` server takes that server's.
 */
export function parseDeepLink(link: string, open?: string): Place | undefined {
  const [, host, path = ""] =
    /^keel:\/\/([\w.-]+(?::\d+)?|\[[\da-f:]+\](?::\d+)?)(\/|\/inbox|\/sessions(?:\/[\w-]+)+)?$/i.exec(link) ?? [];
  if (!host || !URL.canParse(`https://${host}`)) return undefined;
  return parseAddress(originOf(`http://${host}`) === open ? open + path : host + path);
}

/** Reports a link to an attachment or a kept output, which a browser without the app's sign-in would be refused. */
export const isBlobOf = (origin: string, url: string) =>
  originOf(url) === origin && /^\/api\/v1\/sessions\/[^/]+\/blobs\//.test(new URL(url).pathname);

export const opensInBrowser = (url: string) => /^(https?|mailto):$/.test(parse(url)?.protocol ?? "");

/** Keeps a window on its server. Only while a sign-in with OpenID Connect lasts may it follow HTTPS links elsewhere. */
export class Navigation {
  readonly #origin: string;
  #signingIn = false;

  constructor(origin: string) {
    this.#origin = origin;
  }

  allows(target: string): boolean {
    const url = parse(target);
    if (url?.origin !== this.#origin) return this.#signingIn && url?.protocol === "https:";
    this.#signingIn = url.pathname === "/api/v1/auth/oidc/start";
    return true;
  }
}
