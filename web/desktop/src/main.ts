import { join } from "node:path";
import { app, type BrowserWindow, Menu, Notification, net, safeStorage, session } from "electron";
import { type Place, parseAddress, parseDeepLink } from "./address.ts";
import { cookieName, type Desk, watchInbox } from "./inbox.ts";
import { LocalServer, probe } from "./servers.ts";
import { Vault } from "./vault.ts";
import { connectWindow, serverWindow } from "./windows.ts";

const vault = new Vault(join(app.getPath("userData"), "server.json"), safeStorage);
const localServer = new LocalServer(process.env.KEEL_BINARY ?? join(process.resourcesPath, "keel"), process.env);

/** The window on a server. It holds the drafts, so it stays until another server is entered. */
let current: { window: BrowserWindow; origin: string } | undefined;
let connectScreen: BrowserWindow | undefined;

function visit({ origin, path }: Place): void {
  // A load is also rejected when the page moves on by itself. Real failures arrive as did-fail-load.
  current?.window.loadURL(origin + path).catch(() => {});
  current?.window.show();
}

function deskFor(origin: string): Desk {
  return {
    badge: (count) => app.setBadgeCount(count),
    notify({ title, body, path }) {
      const notification = new Notification({ title, body }).on("click", () => visit({ origin, path }));
      notification.show();
      return () => notification.close();
    },
  };
}

async function enter(place: Place, local: boolean, kept?: string): Promise<void> {
  const { origin } = place;
  // This partition lives in memory, so the vault holds the only stored copy of the cookie.
  const browser = session.fromPartition(`server-${crypto.randomUUID()}`);
  const attributes = { httpOnly: true, sameSite: "lax", secure: origin.startsWith("https:") } as const;
  if (kept) await browser.cookies.set({ url: origin, name: cookieName, value: kept, ...attributes });

  let stopWatching: (() => void) | undefined;
  const signedIn = (cookie?: string) => {
    vault.save(local ? { local } : { local, origin, cookie });
    stopWatching?.();
    stopWatching = cookie ? watchInbox(origin, cookie, deskFor(origin)) : undefined;
  };
  signedIn(kept);
  browser.cookies.on("changed", async (_, { name }) => {
    if (name === cookieName) signedIn((await browser.cookies.get({ url: origin, name }))[0]?.value);
  });

  const window = serverWindow(origin, local, browser).on("closed", () => {
    stopWatching?.();
    if (current?.window === window) current = undefined;
  });
  const aborted = -3;
  window.webContents.on("did-fail-load", (_, code, problem, _url, isMainFrame) => {
    if (!isMainFrame || code === aborted) return;
    choose({ address: origin, problem: `The page did not load: ${problem}` });
    window.destroy();
  });
  // The app quits with its last window, so the new one comes first.
  current?.window.destroy();
  connectScreen?.destroy();
  current = { window, origin };
  visit(place);
}

const problemOf = (attempt: () => Promise<void>) =>
  attempt().then(
    () => "",
    (error: Error) => error.message,
  );

const toLocal = () =>
  problemOf(async () => {
    const { origin, cookie } = await localServer.open();
    await enter({ origin, path: "/" }, true, cookie);
  });
const toTeam = (address: string) =>
  problemOf(async () => {
    const place = parseAddress(address);
    await probe(place.origin, net.fetch);
    const saved = vault.load();
    await enter(place, false, saved && !saved.local && saved.origin === place.origin ? saved.cookie : undefined);
  });

function choose(given: { address?: string; problem?: string } = {}): void {
  const window = connectWindow({ toTeam, toLocal }, given).on("closed", () => {
    if (connectScreen === window) connectScreen = undefined;
  });
  connectScreen?.destroy();
  connectScreen = window;
}

/** A link to another server only opens the connect screen, with its address filled in. */
function follow(links: string[]): void {
  const place = links.map((link) => parseDeepLink(link, current?.origin)).find(Boolean);
  if (!place) (connectScreen ?? current?.window)?.show();
  else if (place.origin === current?.origin) visit(place);
  else choose({ address: place.origin + place.path });
}

async function start(): Promise<void> {
  await app.whenReady();
  Menu.setApplicationMenu(
    Menu.buildFromTemplate([
      { label: "Keel", submenu: [{ label: "Switch server…", click: () => choose() }, { role: "quit" }] },
      { role: "editMenu" },
      { role: "viewMenu" },
      { role: "windowMenu" },
    ]),
  );
  const last = vault.load();
  if (!last) return choose();
  const problem = await (last.local ? toLocal() : toTeam(last.origin));
  if (problem) choose({ address: last.local ? "" : last.origin, problem });
}

if (app.requestSingleInstanceLock()) {
  app.enableSandbox();
  if (app.isPackaged) app.setAsDefaultProtocolClient("keel");
  const started = start().then(() => follow(process.argv));
  app.on("second-instance", (_, argv) => started.then(() => follow(argv)));
  app.on("open-url", (_, url) => started.then(() => follow([url])));
  app.once("will-quit", (event) => {
    event.preventDefault();
    void localServer.stop().finally(() => app.exit());
  });
} else {
  app.quit();
}
