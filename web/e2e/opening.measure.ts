import { setTimeout } from "node:timers/promises";
import { test } from "vitest";
import { sharedInstall } from "./install.ts";
import { report, timeLink } from "./tracing.ts";

// These print figures and assert none. Run them with `npm run bench`, on an idle machine.

const install = sharedInstall();
const turns = Number(process.env.TURNS ?? 10_000);

/** Runs in the page. Returns the time at which the browser put an answer with these words on the screen. */
function shownAt(words: string): Promise<number> {
  const marker = new MutationObserver(() => {
    for (const paragraph of document.querySelectorAll("[data-row=assistant] p"))
      if (paragraph.textContent.includes(words)) paragraph.setAttribute("elementtiming", "answer");
  });
  marker.observe(document, { childList: true, subtree: true });
  return new Promise((resolve) => {
    const timing = new PerformanceObserver((list) => resolve(list.getEntries()[0]?.startTime ?? Number.NaN));
    timing.observe({ type: "element" });
  });
}

const whenShown = (words: string) => `(${shownAt})(${JSON.stringify(words)})`;
const lastAnswer = whenShown(`You said: Message ${turns}.`);

/** Plays every turn for real. Summaries keep the model's context, and so each turn, small. */
async function grow(sessionId: string) {
  const { api } = install.keel;
  await api.call("session.subscribe", { sessionId });
  for (let n = 2; n <= turns; n++) {
    const ended = new Promise<void>((resolve) => {
      const stop = api.on("session.patch", ({ turns }) => {
        if (turns?.some(({ status }) => status === "completed")) resolve(stop());
      });
    });
    await Promise.all([ended, api.call("turn.send", { sessionId, text: `Message ${n}.` })]);
    if (n % 100 === 50) await api.call("session.compact", { sessionId });
  }
  await api.call("session.unsubscribe", { sessionId });
}

test("opening a long session", { timeout: 0 }, async () => {
  const { keel } = install;
  const sessionId = await install.create();
  const firstTurnId = await install.converse(sessionId, "The beginning.");
  await grow(sessionId);
  const path = `/sessions/${sessionId}`;
  const page = await install.open("/");
  const devtools = await page.context().newCDPSession(page);
  const emptyCache = () => devtools.send("Network.clearBrowserCache");
  const visit = (path: string) => page.goto(keel.url + path, { waitUntil: "networkidle" });
  await emptyCache();
  await visit(path);
  const bytes = await page.evaluate(() =>
    performance
      .getEntries()
      .reduce((sum, entry) => sum + ((entry as PerformanceResourceTiming).encodedBodySize ?? 0), 0),
  );
  console.log(`First load of a session, with fonts: ${Math.round(bytes / 1000)} KB`);

  const name = `To the last of ${turns} turns`;
  const home = () => visit("/");
  const follow = (path: string, shown: string) => async () => ({ "shown in": await timeLink(page, path, shown) });
  const restart = () => keel.kill().then(keel.start).then(home);
  await report(`${name}, by a link`, home, follow(path, lastAnswer));
  await report(`${name}, by a link, after a crash of the server`, restart, follow(path, lastAnswer));
  await report(
    "To its first turn, by a link",
    home,
    follow(`${path}/turns/${firstTurnId}`, whenShown("The beginning.")),
  );

  await page.addInitScript(`window.shown = ${lastAnswer}`);
  const enter = async () => {
    await page.goto(keel.url + path, { waitUntil: "commit" });
    // Asking any earlier would run Playwright's script in the time that is measured.
    await setTimeout(1000);
    return { "shown in": await page.evaluate<number>("shown") };
  };
  const leave = () => page.goto(`${keel.url}/readyz`);
  await report(`${name}, by its address`, leave, enter);
  await report(`${name}, by its address, with an empty cache`, () => leave().then(emptyCache), enter);
});
