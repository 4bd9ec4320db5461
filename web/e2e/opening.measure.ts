import { test } from "vitest";
import { openBareTab } from "./bare-tab.ts";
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

/** Runs in the page. Returns the kilobytes that were sent for the addresses that hold `part`. */
function loadedKB(part: string): number {
  const entries = performance.getEntries().filter(({ name }) => name.includes(part)) as PerformanceResourceTiming[];
  return Math.round(entries.reduce((sum, { encodedBodySize = 0 }) => sum + encodedBodySize, 0) / 1000);
}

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
  const tab = await openBareTab();
  const visit = (path: string) => tab.visit(keel.url + path);
  await tab.visit(await keel.linkFor("admin@localhost"));
  await tab.addInitScript(`if (location.pathname === "${path}") window.shown = ${lastAnswer}`);

  const name = `To the last of ${turns} turns`;
  const time = async (script: string) => ({ "shown in": await tab.evaluate(script) });
  const enter = () => visit(path).then(() => time("shown"));
  const leave = () => visit("/readyz");
  await report(`${name}, by its address, with an empty cache`, () => leave().then(tab.emptyCache), enter);
  const [all, data] = await Promise.all(["/", "/api/"].map((part) => tab.evaluate(`(${loadedKB})("${part}")`)));
  console.log(`First load of a session, with its font: ${all} KB, of which ${data} KB are data`);
  await report(`${name}, by its address`, leave, enter);

  const home = () => visit("/");
  const restart = () => keel.kill().then(keel.start).then(home);
  const toLastTurn = () => time(timeLink(path, lastAnswer));
  const toFirstTurn = () => time(timeLink(`${path}/turns/${firstTurnId}`, whenShown("The beginning.")));
  await report(`${name}, by a link`, home, toLastTurn);
  await report(`${name}, by a link, after a crash of the server`, restart, toLastTurn);
  await report("To its first turn, by a link", home, toFirstTurn);
});
