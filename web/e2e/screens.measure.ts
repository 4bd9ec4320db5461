import { readFileSync } from "node:fs";
import { join } from "node:path";
import { onTestFinished, test } from "vitest";
import { openTab, see, startBrowser } from "./browser.ts";
import { startServers } from "./servers.ts";
import { report, timeLink, trace } from "./tracing.ts";

// Prints figures and asserts none. INSTALLATION is one that the Go benchmark's wide workload has kept.

const { INSTALLATION: folder = "", ONLY: only = "" } = process.env;

/** Runs in the page. Returns its clock once a frame has been drawn that shows such an element. */
async function drawnAt(selector: string): Promise<number> {
  const shown = (element: Element) => element.checkVisibility({ visibilityProperty: true });
  while (![...document.querySelectorAll(selector)].some(shown)) await new Promise(requestAnimationFrame);
  await new Promise((resolve) => setTimeout(resolve));
  return performance.now();
}

const whenDrawn = (selector: string) => `(${drawnAt})(${JSON.stringify(selector)})`;

test.runIf(folder)("each screen of a large installation", { timeout: 0 }, async () => {
  const { Workspaces, ManyTurns, LongTurn } = JSON.parse(readFileSync(join(folder, "contents.json"), "utf8"));
  const keel = await startServers({ kept: join(folder, "keel") });
  onTestFinished(keel.stop);
  const { context, stop } = await startBrowser();
  onTestFinished(stop);
  const page = await openTab(context, await keel.linkFor("admin@localhost"));
  await see(page, "What should we work on?");
  const traced = (time: () => Promise<number>) => async () => {
    let drawn = 0;
    const { longest } = await trace(page, async () => (drawn = await time()));
    return { "drawn in": drawn, "longest task": longest };
  };

  const screens: Record<string, [path: string, selector: string]> = {
    Inbox: ["/inbox", "[data-prompt]"],
    Search: ["/search?q=please", "[aria-label=Results] li"],
    Usage: ["/usage", "main:has([aria-label='By person']) [data-bar]"],
    Audit: ["/audit", "[data-action]"],
    People: ["/settings/people", "main li"],
    Budgets: ["/settings/budgets", "main li"],
    Workspaces: ["/settings/workspaces", "main li"],
    Members: [`/settings/workspaces/${Workspaces[0]}`, "main li select"],
    "A session of many turns": [`/sessions/${ManyTurns}`, "[data-turn]"],
    "A turn of many steps": [`/sessions/${LongTurn}`, "[data-turn]"],
    "Its inspector": [`/sessions/${LongTurn}?panel=runs`, "aside time"],
    "Its changes": [`/sessions/${LongTurn}?panel=changes`, "aside [aria-expanded]"],
  };
  for (const [name, [path, selector]] of Object.entries(screens).filter(([name]) => name.match(only))) {
    const start = () => page.goto(keel.url, { waitUntil: "networkidle" });
    await report(
      name,
      start,
      traced(() => page.evaluate(timeLink(path, whenDrawn(selector)))),
    );
  }

  await page.addInitScript(`window.drawn = ${whenDrawn("nav a[href^='/sessions/']")}`);
  const enter = () => page.goto(keel.url).then(() => page.evaluate<number>("drawn"));
  await report("The sidebar, by the server's address", () => page.goto(`${keel.url}/readyz`), traced(enter));
});
