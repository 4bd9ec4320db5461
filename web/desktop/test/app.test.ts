import { execFileSync } from "node:child_process";
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { pathToFileURL } from "node:url";
import { afterAll, beforeAll, expect, onTestFinished, test, vi } from "vitest";
import { press, review, see, startBrowser } from "../../e2e/browser.ts";
import { call, type Servers, script, startServers } from "../../e2e/servers.ts";
import { channels, localArgument } from "../src/bridge.ts";
import { cookieName } from "../src/inbox.ts";
import { LocalServer, probe } from "../src/servers.ts";
import type { Remembered } from "../src/vault.ts";
import { fakeElectron } from "./electron.ts";

const desktop = join(import.meta.dirname, "..");
const binary = join(desktop, "../../bin/keel");
let servers: Servers;
let browser: Awaited<ReturnType<typeof startBrowser>>;

beforeAll(async () => {
  execFileSync(process.execPath, [join(desktop, "scripts/build.js")]);
  [servers, browser] = await Promise.all([startServers(), startBrowser()]);
  vi.stubEnv("KEEL_BINARY", binary).stubEnv("KEEL_DATA_DIR", servers.dataDir);
  return () => vi.unstubAllEnvs();
});
afterAll(() => Promise.all([servers.stop(), browser.stop()]));

function temporary(): string {
  const folder = mkdtempSync(join(tmpdir(), "keel-"));
  onTestFinished(() => rmSync(folder, { recursive: true, force: true }));
  return folder;
}

/** Runs the real main process against the stand-in for Electron. */
async function launch(userData = temporary()) {
  const electron = fakeElectron(userData);
  vi.resetModules().doMock("electron", () => electron);
  await import("../src/main.ts");
  const window = (index: number) => vi.waitUntil(() => electron.windows[index], 60_000);
  onTestFinished(() => {
    for (const opened of electron.windows) opened.destroy();
  });
  return { ...electron, userData, window };
}

/** Opens a window's page in Chromium, with the built preload script wired to that window's handlers. */
async function render(window: ReturnType<typeof fakeElectron>["windows"][0], url: string, argv: string[] = []) {
  const page = await browser.context.newPage();
  onTestFinished(() => page.close());
  await page.exposeFunction("invoke", (channel: string, ...args: unknown[]) =>
    window.handlers.get(channel)?.({ senderFrame: { url: page.url() } }, ...args),
  );
  await page.addInitScript(`((require, process) => { ${readFileSync(join(desktop, "dist/preload.cjs"))} })(
    () => ({ contextBridge: { exposeInMainWorld: (name, api) => { window[name] = api } }, ipcRenderer: { invoke } }),
    { argv: ${JSON.stringify(argv)} })`);
  await page.goto(url);
  return page;
}

const connectScreen = pathToFileURL(join(desktop, "dist/connect.html")).href;

test("the connect screen leads to a team's server, whose prompts reach the badge and a notification", async () => {
  const app = await launch();
  const screen = await render(await app.window(0), connectScreen);
  await screen.getByLabel("Your team's server").fill(servers.modelUrl);
  await press(screen, "Connect");
  await see(screen, "not as a Keel that is ready");
  await review(screen, "desktop-connect");
  await screen.getByLabel("Your team's server").fill(await servers.signInLink());
  await press(screen, "Connect");

  const window = await app.window(1);
  const page = await render(window, window.loadURL.mock.calls[0]?.[0] ?? "");
  await page.waitForURL(`${servers.url}/`);
  expect(await page.evaluate("[typeof keelDesktop, typeof keelConnect]")).toEqual(["undefined", "undefined"]);
  await expect(page.evaluate(`invoke("${channels.pickFolder}")`)).rejects.toThrow("Only the local server");
  const cookie = (await browser.context.cookies()).find(({ name }) => name === cookieName);
  await window.options.webPreferences.session.cookies.set({ ...cookie });

  const { api } = servers;
  const workspace = await api.call("workspace.create", { name: "Shop", path: dirname(servers.write("shop/a", "")) });
  const connection = await api.call("connection.create", {
    name: "Model",
    api: "openai-chat",
    baseUrl: servers.modelUrl,
  });
  const setup = { workspaceId: workspace.id, connectionId: connection.id, model: "scripted", title: "Tidy up" };
  const { id: sessionId } = await api.call("session.create", { ...setup, mode: "ask" });
  await api.call("turn.send", { sessionId, text: script("Go", call("Write", { path: "b", content: "" })) });
  const notification = await vi.waitUntil(() => app.notifications[0], 60_000);
  expect(notification.options).toEqual({ title: "Tidy up", body: "The agent asks for permission." });
  expect(app.app.setBadgeCount).toHaveBeenLastCalledWith(1);
  const promptId = (await api.call("session.view", { sessionId })).prompts[0]?.id ?? "";
  notification.emit("click");
  expect(window.loadURL).toHaveBeenLastCalledWith(`${servers.url}/sessions/${sessionId}/prompts/${promptId}`);

  const relaunched = await launch(app.userData);
  await expect.poll(() => relaunched.app.setBadgeCount.mock.lastCall).toEqual([1]);

  await servers.kill();
  await servers.start();
  await api.call("prompt.answer", { sessionId, promptId, decision: "deny" });
  await expect.poll(() => app.app.setBadgeCount.mock.lastCall).toEqual([0]);
  expect(notification.close).toHaveBeenCalledOnce();
  expect(app.notifications).toHaveLength(1);
});

test("the local server's window is confined, gets the folder picker, and follows keel:// links", async () => {
  const app = await launch();
  await press(await render(await app.window(0), connectScreen), "Use this computer");
  const window = await app.window(1);
  const additionalArguments = [localArgument(servers.url)];
  const confined = { contextIsolation: true, sandbox: true, nodeIntegration: false, additionalArguments };
  expect(window.options.webPreferences).toMatchObject(confined);
  expect(window.options.webPreferences.session.name).not.toMatch(/^persist:/);
  const preventDefault = vi.fn();
  for (const url of [servers.url, servers.modelUrl])
    window.webContents.emit("will-frame-navigate", { url, preventDefault });
  expect(preventDefault).toHaveBeenCalledOnce();

  const page = await render(window, servers.url, additionalArguments);
  expect(await page.evaluate("keelDesktop.pickFolder()")).toBe("/projects/shop");

  app.app.emit("second-instance", {}, ["keel", `${servers.url.replace("http", "keel")}/sessions/a`]);
  await expect.poll(() => window.loadURL.mock.lastCall).toEqual([`${servers.url}/sessions/a`]);
  app.app.emit("open-url", {}, "keel://other.example/sessions/a");
  const query = { address: "https://other.example/sessions/a" };
  expect((await app.window(2)).loadFile).toHaveBeenCalledWith(expect.stringContaining("connect.html"), { query });
  expect(window.destroy, "the window that holds the drafts").not.toHaveBeenCalled();
});

/** Starts the app as it was left on a server. */
function relaunch(server: Remembered) {
  const userData = temporary();
  writeFileSync(join(userData, "server.json"), JSON.stringify(server));
  return launch(userData);
}

test("a link that starts the app opens signed in to the local server", async () => {
  const app = await relaunch({ local: true });
  app.app.emit("open-url", {}, `${servers.url.replace("http", "keel")}/inbox`);
  const window = await app.window(0);
  await expect.poll(() => window.loadURL.mock.lastCall).toEqual([`${servers.url}/inbox`]);
  const [{ value = "" } = {}] = await window.options.webPreferences.session.cookies.get();
  await browser.context.addCookies([{ url: servers.url, name: cookieName, value }]);
  const page = await render(window, `${servers.url}/inbox`);
  await see(page, /Nothing waits for you|Sign in to Keel/);
  expect(await page.title()).toBe("Inbox · Keel");
});

test("an attachment is saved by the window, which has the sign-in, and other links open outside", async () => {
  const app = await relaunch({ local: false, origin: servers.url });
  const { webContents } = await app.window(0);
  const [attachment, elsewhere] = [servers.url, "https://example.com"].map((at) => `${at}/api/v1/sessions/a/blobs/b`);
  for (const url of [attachment, elsewhere, "file:///notes"])
    expect(webContents.setWindowOpenHandler.mock.lastCall?.[0]({ url })).toEqual({ action: "deny" });
  expect(webContents.downloadURL.mock.calls).toEqual([[attachment]]);
  expect(app.shell.openExternal.mock.calls).toEqual([[elsewhere]]);
});

test("a page that does not load leads back to the connect screen", async () => {
  const app = await relaunch({ local: false, origin: servers.url });
  const window = await app.window(0);
  window.webContents.emit("did-fail-load", {}, -102, "ERR_CONNECTION_REFUSED", servers.url, true);
  const query = { address: servers.url, problem: expect.stringContaining("REFUSED") };
  expect(app.windows[1]?.loadFile).toHaveBeenCalledWith(expect.anything(), { query });
  expect(window.destroy).toHaveBeenCalled();
});

test("a local server is started if none runs, says why it cannot start, and is stopped again", async () => {
  const env = { ...process.env, KEEL_DATA_DIR: join(temporary(), "data") };
  const onTakenPort = new LocalServer(binary, { ...env, KEEL_LISTEN: new URL(servers.url).host });
  await expect(onTakenPort.open()).rejects.toThrow("address already in use");

  const local = new LocalServer(binary, { ...env, KEEL_LISTEN: "127.0.0.1:0" });
  onTestFinished(() => local.stop());
  const { origin } = await local.open();
  await probe(origin, fetch);
  await local.stop();
  await expect(probe(origin, fetch)).rejects.toThrow("cannot be reached");
});
