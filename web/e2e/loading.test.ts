import { expect, test } from "vitest";
import { answer, button, composer } from "./browser.ts";
import { sharedInstall } from "./install.ts";

const install = sharedInstall();

test("a session opens by its address before the socket and the controls are there, and then catches up", async () => {
  const sessionId = await install.create();
  await install.converse(sessionId, "First.");
  const page = await install.open("/readyz");
  let release = () => {};
  const released = new Promise<void>((resolve) => (release = resolve));
  await page.routeWebSocket(/ws$/, (socket) => released.then(() => socket.connectToServer()));
  await page.route(/assets\/controls/, (route) => released.then(() => route.continue()));
  await page.goto(`${install.keel.url}/sessions/${sessionId}`, { waitUntil: "commit" });
  await answer(page, "First.").waitFor();
  await composer(page).fill("A draft");
  await install.converse(sessionId, "Second.");

  release();
  await answer(page, "Second.").waitFor();
  await button(page, "Session menu").waitFor();
  await page.keyboard.type(" goes on");
  expect(await composer(page).inputValue()).toBe("A draft goes on");
});

test("a session opens over the socket alone if reading ahead fails", async () => {
  const sessionId = await install.create();
  await install.converse(sessionId, "First.");
  const page = await install.open("/readyz");
  await page.route(/rpc$/, (route) => route.abort());
  await page.goto(`${install.keel.url}/sessions/${sessionId}`);
  await answer(page, "First.").waitFor();
});

test("an icon's tooltip follows the mouse and the keyboard, and Escape dismisses it", async () => {
  const { page } = await install.openSession();
  const tooltip = (text: string) => page.locator(".popup", { hasText: text });
  await button(page, "Changes").hover();
  await tooltip("Changes").waitFor();
  await composer(page).hover();
  await tooltip("Changes").waitFor({ state: "detached" });

  await button(page, "Changes").focus();
  await page.keyboard.press("Tab");
  await tooltip("Boundary").waitFor();
  await page.keyboard.press("Escape");
  await tooltip("Boundary").waitFor({ state: "detached" });
});
