import { execFileSync } from "node:child_process";
import { join } from "node:path";
import axe from "axe-core";
import { type BrowserContext, chromium, type Page } from "playwright-core";
import { expect, onTestFinished } from "vitest";

const desktop = { width: 1280, height: 820 };
const phone = { width: 390, height: 780 };

export const findChromium = () =>
  execFileSync("sh", ["-c", "command -v chromium || command -v chromium-browser"]).toString().trim();

export async function startBrowser() {
  const browser = await chromium.launch({ executablePath: findChromium(), args: ["--disable-gpu", "--disable-quic"] });
  const newContext = async () => {
    const context = await browser.newContext({ viewport: desktop, reducedMotion: "reduce" });
    context.setDefaultTimeout(30_000);
    return context;
  };
  return { context: await newContext(), newContext, stop: () => browser.close() };
}

/** Opens a tab. An uncaught error, a breach of the content security policy or a request to another origin fails the test. */
export async function openTab(context: BrowserContext, url: string): Promise<Page> {
  const page = await context.newPage();
  const faults: string[] = [];
  page.on("pageerror", (error) => faults.push(error.message));
  page.on("console", (message) => /Content Security Policy/i.test(message.text()) && faults.push(message.text()));
  page.on("request", (request) => request.url().startsWith(new URL(url).origin) || faults.push(request.url()));
  onTestFinished(async ({ task }) => {
    if (task.result?.state === "fail" && !page.isClosed())
      await shoot(page, `failed-${task.name.replace(/\W+/g, "-")}`);
    await page.close();
    expect(faults).toEqual([]);
  });
  await page.goto(url);
  return page;
}

const shoot = (page: Page, name: string) =>
  page.screenshot({ path: join(import.meta.dirname, "screenshots", `${name}.png`), animations: "disabled" });

/**
 * Saves a screenshot and checks accessibility. SCREENS=all adds the dark theme, and a phone's width and touch targets.
 * So does a list of names, for those screens. A `long` screen gets a taller phone, which shows its end.
 */
export async function review(page: Page, name: string, { long = false } = {}): Promise<void> {
  const check = async (variant: string) => {
    await shoot(page, `${name}.${variant}`);
    if (!(await page.evaluate("'axe' in window"))) await page.evaluate(axe.source);
    const { violations } = await page.evaluate<axe.AxeResults>(
      // Base UI's focus guards hand the focus on at once, which axe cannot tell.
      "axe.run({ exclude: '[data-base-ui-focus-guard]' }, { resultTypes: ['violations'], preload: false })",
    );
    const serious = violations.filter(({ impact }) => impact === "serious" || impact === "critical");
    expect
      .soft(serious.flatMap(({ id, nodes }) => nodes.map((node) => `${name}.${variant}: ${id}: ${node.html}`)))
      .toEqual([]);
  };
  // A popup is transparent in its first frame.
  await page.locator("[data-starting-style]").first().waitFor({ state: "detached" });
  await check("light");
  if (!process.env.SCREENS?.split(",").some((wanted) => wanted === "all" || wanted === name)) return;
  await page.emulateMedia({ colorScheme: "dark" });
  await check("dark");
  await page.emulateMedia({ colorScheme: "light" });
  const size = page.viewportSize() ?? desktop;
  await swapPointers(page);
  await page.setViewportSize(long ? { ...phone, height: 1640 } : phone);
  await settle(page);
  await check("phone");
  await swapPointers(page);
  await page.setViewportSize(size);
  await settle(page);
}

/** Exchanges the styles for a mouse and for a finger. Chromium's own touch emulation cannot be undone without a reload. */
const swapPointers = (page: Page) =>
  page.evaluate(() => {
    const swap = ({ cssRules }: { cssRules: CSSRuleList }) => {
      for (const rule of cssRules) {
        if (rule instanceof CSSMediaRule)
          rule.media.mediaText = rule.conditionText.replace(/coarse|fine/, (was) =>
            was === "fine" ? "coarse" : "fine",
          );
        if (rule instanceof CSSGroupingRule || rule instanceof CSSStyleRule) swap(rule);
      }
    };
    // A page from a file may not read its style sheets.
    if (location.protocol !== "file:") for (const sheet of document.styleSheets) swap(sheet);
  });

/** Waits for the frames in which the layout answers a change. */
export const settle = (page: Page) =>
  page.evaluate(async () => {
    for (let frame = 0; frame < 6; frame++) await new Promise(requestAnimationFrame);
  });

export const button = (page: Page, name: string) => page.getByRole("button", { name, exact: true });
export const press = (page: Page, name: string) => button(page, name).last().click();
export const see = (page: Page, text: string | RegExp) => page.getByText(text).first().waitFor();
export const answer = (page: Page, text: string) => page.locator("[data-row=assistant]", { hasText: text }).last();
export const turnEnds = (page: Page, status: string) => page.locator(`[data-turn=${status}]`).last().waitFor();
export const composer = (page: Page) => page.getByLabel("Message", { exact: true });

export async function send(page: Page, text: string): Promise<void> {
  await composer(page).fill(text);
  await press(page, "Send");
}

export async function choose(page: Page, menu: string | RegExp, item: string): Promise<void> {
  await page.getByRole("button", { name: menu }).click();
  await page.locator("[role^=menuitem]", { hasText: item }).first().click();
}
