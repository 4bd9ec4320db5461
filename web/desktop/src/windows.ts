import { join } from "node:path";
import { BrowserWindow, dialog, type Session, shell, type WebPreferences } from "electron";
import { isBlobOf, Navigation, opensInBrowser, originOf } from "./address.ts";
import { channels, type KeelConnect, localArgument } from "./bridge.ts";

/** Makes a window whose pages have no Node, go only where `allows` says, and open no other window. */
function confinedWindow(allows: (url: string) => boolean, preferences: WebPreferences = {}): BrowserWindow {
  const window = new BrowserWindow({
    width: 1280,
    height: 820,
    webPreferences: {
      ...preferences,
      preload: join(__dirname, "preload.cjs"),
      contextIsolation: true,
      sandbox: true,
      nodeIntegration: false,
      webviewTag: false,
    },
  });
  const limit = (event: { url: string; preventDefault(): void }) => allows(event.url) || event.preventDefault();
  window.webContents.on("will-frame-navigate", limit);
  window.webContents.on("will-redirect", limit);
  window.webContents.setWindowOpenHandler(() => ({ action: "deny" }));
  return window;
}

export function connectWindow(connect: KeelConnect, given: { address?: string; problem?: string }): BrowserWindow {
  const window = confinedWindow(() => false);
  window.webContents.ipc.handle(channels.toTeam, (_, address) => connect.toTeam(String(address)));
  window.webContents.ipc.handle(channels.toLocal, () => connect.toLocal());
  void window.loadFile(join(__dirname, "connect.html"), { query: given });
  return window;
}

export function serverWindow(origin: string, local: boolean, session: Session): BrowserWindow {
  const navigation = new Navigation(origin);
  const window = confinedWindow((url) => navigation.allows(url), {
    session,
    additionalArguments: local ? [localArgument(origin)] : [],
  });
  window.webContents.setWindowOpenHandler(({ url }) => {
    if (isBlobOf(origin, url)) window.webContents.downloadURL(url);
    else if (opensInBrowser(url)) void shell.openExternal(url);
    return { action: "deny" };
  });
  // The main process sends the notifications, so the page needs no more than its copy buttons do.
  const permitted = (permission: string) => permission === "clipboard-sanitized-write";
  session.setPermissionCheckHandler((_, permission) => permitted(permission));
  session.setPermissionRequestHandler((_, permission, decide) => decide(permitted(permission)));

  window.webContents.ipc.handle(channels.pickFolder, async ({ senderFrame }) => {
    if (!local || originOf(senderFrame?.url ?? "") !== origin) throw new Error("Only the local server may ask.");
    const { filePaths } = await dialog.showOpenDialog(window, { properties: ["openDirectory", "createDirectory"] });
    return filePaths[0] ?? null;
  });
  return window;
}
