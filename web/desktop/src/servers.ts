import { type ChildProcess, execFile, spawn } from "node:child_process";
import { once } from "node:events";
import { promisify } from "node:util";
import { cookieName } from "./inbox.ts";

/** Throws unless a Keel that is ready answers at the origin. */
export async function probe(origin: string, get: (url: string, init: RequestInit) => Promise<Response>): Promise<void> {
  const response = await get(`${origin}/readyz`, { signal: AbortSignal.timeout(10_000) }).catch((cause: Error) => {
    throw new Error(`${origin} cannot be reached (${cause.message}). Check the address and your network.`);
  });
  if ((await response.text()).trim() !== "ok") {
    throw new Error(`${origin} answers, but not as a Keel that is ready. Check the address, or try again in a moment.`);
  }
}

/** Trades a one-time link for a cookie. A page would do it too late for a keel:// link that comes with the launch. */
async function redeem(link: string): Promise<{ origin: string; cookie: string }> {
  const { origin, hash } = new URL(link);
  const response = await fetch(`${origin}/api/v1/auth/link`, {
    method: "POST",
    headers: { origin, "content-type": "application/json" },
    body: JSON.stringify({ code: hash.slice(1) }),
    signal: AbortSignal.timeout(30_000),
  });
  const cookie = response.headers.get("set-cookie")?.match(`${cookieName}=([^;]+)`)?.[1];
  if (!cookie) throw new Error(`${origin} refused the sign-in: ${await response.text()}`);
  return { origin, cookie };
}

/** The server of this user's data directory. It stops only one that it started. */
export class LocalServer {
  readonly #binary: string;
  readonly #env: NodeJS.ProcessEnv;
  #child: ChildProcess | undefined;

  constructor(binary: string, env: NodeJS.ProcessEnv) {
    this.#binary = binary;
    this.#env = { ...env, KEEL_SERVER: "", KEEL_TOKEN: "" };
  }

  /** Starts the server unless it runs, and signs in to it. */
  async open() {
    const running = await this.#keel("sessions", "--limit=1").catch(() => undefined);
    return redeem(running ? (await this.#keel("signin-link")).stdout : await this.#start());
  }

  async stop(): Promise<void> {
    if (this.#child?.kill("SIGTERM")) await once(this.#child, "exit");
  }

  #keel(...args: string[]) {
    return promisify(execFile)(this.#binary, args, { env: this.#env, timeout: 30_000 });
  }

  #start(): Promise<string> {
    const child = spawn(this.#binary, ["serve"], { env: this.#env, stdio: ["ignore", "pipe", "pipe"] });
    this.#child = child;
    return new Promise((resolve, reject) => {
      let [printed, logged] = ["", ""];
      child.stdout.on("data", (text) => {
        printed += text;
        const link = /(http\S+\/signin#\S+)\s/.exec(printed)?.[1];
        if (link) resolve(link);
      });
      child.stderr.on("data", (text) => {
        logged = (logged + text).slice(-1000);
      });
      child.on("error", (cause) => reject(new Error(`${this.#binary} cannot be run: ${cause.message}`)));
      child.on("close", () => reject(new Error(`The server did not start.\n${logged.trim()}`)));
    });
  }
}
