import { readFileSync } from "node:fs";
import { join } from "node:path";
import type { Page } from "playwright-core";
import { expect, onTestFinished, test } from "vitest";
import { answer, button, openTab, press, review, see, send, settle, startBrowser, turnEnds } from "./browser.ts";
import { smallDisk } from "./disk.ts";
import { call, type Options, script, startServers } from "./servers.ts";

async function freshInstall(options?: Options) {
  const keel = await startServers(options);
  onTestFinished(keel.stop);
  const { context, stop } = await startBrowser();
  onTestFinished(stop);
  return { keel, context, page: await openTab(context, await keel.signInLink()) };
}

/** Only the rows near the window exist, so the window is made tall enough for all. */
async function wholeTranscript(page: Page) {
  await page.setViewportSize({ width: 1280, height: 2000 });
  await settle(page);
  return page.getByRole("region", { name: "Transcript" }).innerText();
}

test.each([
  { decision: "Allow", record: "Allowed by you for this session", status: "completed", offer: false },
  { decision: "Deny", record: "Denied by you", status: "denied", offer: true },
])("a boundary prompt survives a closed tab and SIGKILL: $decision", async ({ decision, record, status, offer }) => {
  const { keel, context, page } = await freshInstall({ offer });
  const greeting = keel.write("app/greet.sh", "echo Helo\n");
  const outside = keel.write("notes/release.md", "The next release is Halyard.\n");

  await page.getByLabel("Folder on the server").fill(greeting.replace("/app/greet.sh", ""));
  await press(page, "app");
  await expect.poll(() => page.getByLabel("Folder on the server").inputValue()).toMatch(/\/app$/);
  await press(page, "Use this folder");
  await page.getByLabel("Base URL").waitFor();
  if (offer) {
    await see(page, "OPENAI_BASE_URL");
    await review(page, "first-run-connection");
    await page.getByRole("button", { name: /^Use / }).click();
  } else {
    await page.getByLabel("Provider").selectOption("OpenAI-compatible");
    await page.getByLabel("Base URL").fill(keel.modelUrl);
    await press(page, "Add connection");
  }
  await press(page, "Model: Choose a model");
  await press(page, "scripted");
  await page.getByRole("dialog").waitFor({ state: "hidden" });
  if (offer) {
    await review(page, "new-session");
    await page.getByRole("button", { name: /^Workspace:/ }).click();
    await review(page, "workspace-menu");
    await page.keyboard.press("Escape");
  }

  // The model stalls here, so this text can only have come as deltas.
  await send(page, script("Are you there?", { text: "Streaming so far", hang: true }));
  await answer(page, "Streaming so far").waitFor();
  await press(page, "Stop");

  const plan = `I will fix the greeting. ${"And so on. ".repeat(30)}That is the plan.`;
  await send(
    page,
    script(
      "Fix the greeting and name the release.",
      { ...call("Read", { path: "greet.sh" }, plan), thinking: "Reading comes first.", paceMs: 20 },
      call("Edit", { path: "greet.sh", old_string: "Helo", new_string: "Hello" }),
      call("Bash", { command: "sh greet.sh | tr a-z A-Z" }),
      call("Read", { path: outside }),
      { text: "The tool said: {{result}}" },
    ),
  );
  await answer(page, "I will fix the greeting").waitFor();
  const prompt = page.getByRole("region", { name: "Allow access beyond the sandbox?" });
  const asked = { id: await prompt.getAttribute("data-prompt"), text: await prompt.innerText() };
  expect(asked.text).toContain(outside);
  expect(await page.locator("[data-tool=Bash]").innerText()).toContain("HELLO");
  expect(readFileSync(greeting, "utf8")).toBe("echo Hello\n");

  const address = page.url();
  await page.close();
  await keel.kill();
  await keel.start();
  const reopened = await openTab(context, address);
  const again = reopened.getByRole("region", { name: "Allow access beyond the sandbox?" });
  expect({ id: await again.getAttribute("data-prompt"), text: await again.innerText() }).toEqual(asked);

  await press(reopened, decision);
  await turnEnds(reopened, "completed");
  await see(reopened, record);
  expect(await reopened.locator("[data-tool=Read]").last().getAttribute("data-status")).toBe(status);
  expect((await answer(reopened, "The tool said").innerText()).includes("Halyard")).toBe(decision === "Allow");
  await review(reopened, `finished-${decision.toLowerCase()}`);
  await expect.poll(() => wholeTranscript(reopened)).toContain("Are you there?");
  const transcript = await wholeTranscript(reopened);
  expect(transcript).toContain(plan);

  await reopened.close();
  await keel.kill();
  await keel.start();
  const last = await openTab(context, address);
  await expect.poll(() => wholeTranscript(last)).toBe(transcript);
});

test("the demo needs no key, its sign-in link works once, and signing out ends the access", async () => {
  const { keel, page } = await freshInstall();
  await see(page, "Welcome to Keel");
  await review(page, "first-run");
  await press(page, "Try the demo");
  await button(page, "Allow").waitFor();
  await review(page, "demo-prompt");
  await press(page, "Allow");
  await turnEnds(page, "completed");
  expect(await answer(page, "Here is where things stand").innerText()).toMatch(/It passes.*the next one is/s);

  await press(page, "Runs");
  await see(page, "Prompt decided");
  await review(page, "demo-runs");

  await page.getByRole("navigation", { name: "Main" }).getByRole("button").last().click();
  await page.getByRole("menuitem", { name: "Sign out" }).click();
  await see(page, "Sign in to Keel");
  await page.goto(await keel.signInLink());
  await page.getByRole("alert").waitFor();
  await review(page, "sign-in");
});

test("without a sandbox the cause shows, and a command asks to run unconfined", async () => {
  const { page } = await freshInstall({ noSandbox: true });
  await see(page, "No sandbox can start");
  await see(page, "No permissions to create new namespace");
  await page.getByText("How to fix it").click();
  await see(page, "Let Keel's user create user namespaces");
  await page.getByText("How to fix it").click();
  await press(page, "Try the demo");
  await page.getByRole("region", { name: "Run this command without a sandbox?" }).waitFor();
  await review(page, "no-sandbox");
  await press(page, "Deny");
  await page.locator("[data-tool=Bash][data-status=denied]").waitFor();
});

test("while the disk is full a banner says so, and work goes on once there is room", async ({ skip }) => {
  const disk = smallDisk() ?? skip("a small disk needs the right to mount");
  const { page } = await freshInstall({ kept: join(disk.path, "keel") });
  await press(page, "Try the demo");
  await button(page, "Allow").waitFor();
  const banner = page.getByRole("status").filter({ hasText: "The disk of Keel or its database is full" });
  disk.fill();
  await banner.waitFor();
  await review(page, "disk-full");
  disk.free();
  await banner.waitFor({ state: "hidden" });
  await press(page, "Allow");
  await turnEnds(page, "completed");
});
