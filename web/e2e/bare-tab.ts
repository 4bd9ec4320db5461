import { spawn } from "node:child_process";
import { EventEmitter, once } from "node:events";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import type { Readable, Writable } from "node:stream";
import { setTimeout } from "node:timers/promises";
import { onTestFinished } from "vitest";
import { findChromium } from "./browser.ts";

const flags = [
  "--headless",
  // Chromium does not start as root with its sandbox on.
  ...(process.getuid?.() === 0 ? ["--no-sandbox"] : []),
  "--disable-gpu",
  "--no-first-run",
  "--no-startup-window",
  "--password-store=basic",
  "--disable-extensions",
  "--disable-field-trial-config",
  "--disable-back-forward-cache",
  "--disable-background-networking",
  "--disable-component-update",
  "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
];

/** Long enough for a page to load and for the browser to come to rest. */
const settleMs = 1000;

/**
 * Opens a tab in a Chromium that nothing watches, until the test ends.
 * Playwright has the browser report each request and each frame of a socket, which slows a load down.
 */
export async function openBareTab() {
  const profile = mkdtempSync(join(tmpdir(), "keel-chromium-"));
  const browser = spawn(findChromium(), [...flags, `--user-data-dir=${profile}`, "--remote-debugging-pipe"], {
    stdio: ["ignore", "ignore", "pipe", "pipe", "pipe"],
  });
  browser.stderr?.resume();
  onTestFinished(async () => {
    // Its helpers write to the profile until they have let go of the pipes.
    if (browser.kill()) await once(browser, "close");
    rmSync(profile, { recursive: true, force: true, maxRetries: 10 });
  });
  const call = devTools(browser.stdio[3] as Writable, browser.stdio[4] as Readable);
  const target = await call("Target.createTarget", { url: "about:blank", newWindow: true, width: 1280, height: 907 });
  const { sessionId } = await call("Target.attachToTarget", { ...target, flatten: true });
  const send = (method: string, params: object = {}) => call(method, params, sessionId);
  await send("Page.enable");
  return {
    visit: (url: string) => send("Page.navigate", { url }).then(() => setTimeout(settleMs)),
    emptyCache: () => send("Network.clearBrowserCache"),
    addInitScript: (source: string) => send("Page.addScriptToEvaluateOnNewDocument", { source }),
    async evaluate(expression: string): Promise<number> {
      const { result } = await send("Runtime.evaluate", { expression, awaitPromise: true });
      if (result.type !== "number") throw new Error(result.description ?? `${expression} is not a number`);
      return result.value;
    },
  };
}

/** Returns a function that calls the DevTools protocol, whose messages each end in a zero byte. */
function devTools(requests: Writable, replies: Readable) {
  const answered = new EventEmitter();
  let unread = "";
  replies.setEncoding("utf8").on("data", (text) => {
    const messages = (unread + text).split("\0");
    unread = messages.pop() ?? "";
    for (const message of messages.map((json) => JSON.parse(json))) answered.emit(String(message.id), message);
  });
  let id = 0;
  return async (method: string, params: object, sessionId?: string) => {
    requests.write(`${JSON.stringify({ id: ++id, method, params, sessionId })}\0`);
    const [{ result, error }] = await once(answered, String(id));
    if (error) throw new Error(`${method}: ${error.message}`);
    return result;
  };
}
