import { readFileSync } from "node:fs";
import { createServer } from "node:http";
import { connect } from "@keel/client/node";
import { expect, onTestFinished, test } from "vitest";
import {
  answer,
  button,
  choose,
  composer,
  openTab,
  press,
  review,
  see,
  send,
  settle,
  startBrowser,
  turnEnds,
} from "./browser.ts";
import { sharedInstall } from "./install.ts";
import { fill, place, row } from "./people.ts";
import { call, listen, script } from "./servers.ts";

const install = sharedInstall();

test("editing and regenerating make versions, and a branch is a session of its own", async () => {
  const { page, sessionId } = await install.openSession();
  await send(page, "First wording");
  await turnEnds(page, "completed");
  await press(page, "Edit the message");
  await page.getByLabel("Edited message").fill("Second wording");
  await review(page, "edit-message");
  await press(page, "Send as a new version");
  await answer(page, "You said: Second wording").waitFor();
  await see(page, "2 of 2");
  await press(page, "Regenerate");
  await see(page, "3 of 3");
  await press(page, "Previous version");
  await see(page, "2 of 3");
  await review(page, "versions");
  await press(page, "Previous version");
  await answer(page, "You said: First wording").waitFor();
  expect(page.url()).toContain(sessionId);
  await press(page, "Branch from here");
  await see(page, "Branched from");
  expect(page.url()).not.toContain(sessionId);
});

test("a session is renamed, given another model, exported, imported, archived and deleted", async () => {
  const { page, sessionId, view } = await install.openSession();
  await install.converse(sessionId, "Keep this");
  const listed = page.getByRole("navigation").locator(`a[href$="${sessionId}"]`);
  await choose(page, "Session menu", "Rename");
  await page.getByLabel("Title").fill("A better name");
  await review(page, "rename");
  await page.keyboard.press("Enter");
  await listed.getByText("A better name").waitFor();

  await press(page, "Model: scripted");

  await page.getByLabel("Reasoning effort").selectOption("high");
  await review(page, "model");
  await page.getByLabel("Find a model").fill("another");
  await page.keyboard.press("Enter");
  await expect.poll(async () => (await view()).session).toMatchObject({ model: "another", effort: "high" });

  const download = page.waitForEvent("download");
  await choose(page, "Session menu", "Export as JSON Lines");
  const buffer = readFileSync(await (await download).path());
  const copy = await install.open("/");
  await button(copy, "Import").waitFor();
  await copy.locator("header input").setInputFiles({ name: "session.jsonl", mimeType: "application/jsonl", buffer });
  await answer(copy, "You said: Keep this").waitFor();
  await see(copy, "Imported, author unverified");
  await review(copy, "imported");

  await choose(page, "Session menu", "Archive");
  await listed.waitFor({ state: "hidden" });
  await press(page, "Show archived sessions");
  await listed.waitFor();
  await see(page, "This session is archived");
  await press(page, "Session menu");
  await page.getByRole("menu").waitFor();
  await review(page, "session-menu");
  await page.getByRole("menuitem", { name: "Delete" }).click();
  await button(page, "Delete").waitFor();
  await review(page, "delete-session");
  await press(page, "Delete");
  await listed.waitFor({ state: "hidden" });
  await expect(view()).rejects.toMatchObject({ code: "not_found" });
  await page.goto(`${install.keel.url}/sessions/${sessionId}`);
  await see(page, "This session cannot be opened");
  await review(page, "session-missing");
});

test("older turns load without moving the page, and a turn's link finds it", async () => {
  const sessionId = await install.create();
  const turnIds = [];
  for (let n = 1; n <= 45; n++) turnIds.push(await install.converse(sessionId, `Message ${n}.`));
  const page = await install.open(`/sessions/${sessionId}`);
  await answer(page, "Message 45.").waitFor();
  await settle(page);
  const transcript = page.getByRole("region", { name: "Transcript" });
  // Rows that are measured for the first time move the offset.
  await expect
    .poll(async () => {
      await transcript.evaluate((box) => box.scrollTo({ top: 600 }));
      await settle(page);
      return transcript.evaluate((box) => box.scrollTop);
    })
    .toBe(600);
  await button(page, "Jump to the end").waitFor();
  const top = async (text: string) => Math.round((await answer(page, text).boundingBox())?.y ?? Number.NaN);
  const before = await top("Message 29.");
  await transcript.evaluate((box) => box.scrollBy({ top: -300 }));
  await answer(page, "Message 25.").waitFor();
  await expect.poll(async () => Math.abs((await top("Message 29.")) - before - 300)).toBeLessThan(3);

  await page.goto(`${page.url()}/turns/${turnIds[2]}`);
  await expect.poll(async () => Math.abs((await top("Message 3.")) - 200)).toBeLessThan(100);
});

test("the timeline of a long run starts at its end, and scrolls back to its start", async () => {
  const sessionId = await install.create();
  const reads = Array.from({ length: 30 }, () => call("Read", { path: "main.go" }));
  await install.converse(sessionId, script("Read.", ...reads));
  const page = await install.open(`/sessions/${sessionId}?panel=runs`);
  await page.getByText("Run ended").hover();
  expect(await page.getByText("Model resolved").count()).toBe(0);
  await page.mouse.wheel(0, -10_000);
  await see(page, "Model resolved");
});

test("the list pages through every session", async () => {
  await install.create({ title: "The oldest of many" });
  for (let n = 0; n < 60; n++) await install.create({ title: `Filler ${n}` });
  const page = await install.open("/");
  await page.getByText("Filler 59").hover();
  await expect
    .poll(async () => {
      await page.mouse.wheel(0, 400);
      return page.getByText("The oldest of many").count();
    })
    .toBe(1);
});

test("a damaged session opens read-only, shows where, and is rescued", async () => {
  const sessionId = await install.create();
  await install.converse(sessionId, "Whole");
  const turnId = await install.converse(sessionId, "Doomed");
  const damage = `UPDATE events SET type = 'from_the_future' WHERE turn_id = '${turnId}' AND role = 'model' AND class = 'content'`;
  install.keel.sql(damage);
  await install.keel.kill();
  await install.keel.start();

  const page = await install.open(`/sessions/${sessionId}`);
  await see(page, "This session is damaged");
  await page
    .getByRole("region", { name: "Transcript" })
    .getByText(/Event \d+ cannot be read/)
    .waitFor();
  expect(await composer(page).count()).toBe(0);
  await review(page, "damaged");
  await press(page, "Continue from before the damage");
  await send(page, "Onward");
  await answer(page, "You said: Onward").waitFor();
  expect(await page.locator("[data-row=user]").allInnerTexts()).toEqual(["Whole", "Onward"]);
});

test("a connection is tested and edited, and a price given to a model shows as a cost", async () => {
  const page = await install.open("/settings");
  await press(page, "Test");
  await see(page, "The connection works.");
  await review(page, "connections");
  await press(page, "Edit");
  await page.getByLabel("Idle timeout (s)").fill("90");
  await review(page, "connection-edit");
  await press(page, "Save");
  const stored = async () => (await install.keel.api.call("connection.list", {})).connections[0];
  await expect.poll(stored).toMatchObject({ idleTimeoutMs: 90_000 });

  await press(page, "Models");
  await page.getByRole("dialog").getByRole("listitem").filter({ hasText: "scripted" }).getByRole("button").click();
  await page.getByLabel("Input price").fill("1000");
  await press(page, "Save");
  await see(page, "Give both an input and an output price");
  await review(page, "model-edit");
  await page.getByLabel("Output price").fill("2000");
  await press(page, "Save");
  await see(page, "$1000 in, $2000 out per million");
  await review(page, "models");
  const priced = await install.openSession();
  await send(priced.page, "What does this cost?");
  await see(priced.page, / out · \$\d/);
});

test("a connection is added in the settings, says why it fails, and is deleted", async () => {
  const provider = await listen(createServer((_, response) => response.writeHead(401).end()));
  const page = await install.open("/settings/connections");
  await press(page, "New connection");
  await page.getByLabel("Provider").selectOption("OpenAI-compatible");
  await fill(page, { Name: "Keyless", "Base URL": `http://${provider}/v1` });
  await review(page, "connection-new");
  await press(page, "Add connection");
  await row(page, "Keyless").getByRole("button", { name: "Test" }).click();
  await row(page, "Keyless").getByRole("alert").waitFor();
  await review(page, "connection-failed");
  await press(page, "Delete Keyless");
  await review(page, "connection-delete");
  await press(page, "Delete");
  await expect.poll(async () => (await install.keel.api.call("connection.list", {})).connections).toHaveLength(1);
});

test("a new session and each of its panels say what will show there", async () => {
  const { page } = await install.openSession();
  for (const [panel, text] of Object.entries({
    Changes: "No file has changed",
    "Background commands": "Nothing runs in the background",
    Runs: "No runs yet",
  })) {
    await press(page, panel);
    await see(page, text);
    await review(page, `empty-${panel.split(" ").at(-1)?.toLowerCase()}`);
  }
});

test("a workspace's settings are saved as typed", async () => {
  const page = await install.open("/settings/workspaces");
  await button(page, "Edit").waitFor();
  await review(page, "workspaces");
  await press(page, "Edit");
  await page.getByLabel("Hosts").fill(" Example.com \r\n*.example.org:8443");
  await page.getByLabel("Environment").fill("CI=1");
  await press(page, "Add a rule");
  await page.getByLabel("Verdict").selectOption("block");
  await page.getByLabel("Command prefix").fill("git push ");
  await press(page, "Add a path");
  await page.getByLabel("Path", { exact: true }).fill("/usr/share");
  await page.getByLabel("Steps per run").fill("40");
  await review(page, "workspace", { long: true });
  await press(page, "Save");
  await expect
    .poll(async () => (await install.keel.api.call("workspace.list", {})).workspaces[0]?.settings)
    .toEqual({
      hosts: [
        { host: "example.com", port: 443 },
        { host: "*.example.org", port: 8443 },
      ],
      env: { CI: "1" },
      rules: [{ tool: "Bash", prefix: "git push", verdict: "block" }],
      grantable: { filesystem: [{ path: "/usr/share", access: "read", scope: "subtree" }] },
      maxSteps: 40,
    });
});

test("a token made in the settings works until it is revoked there", async () => {
  const page = await install.open("/settings/tokens");
  await press(page, "New token");
  await page.getByLabel("Name").fill("Nightly job");
  await review(page, "token-new");
  await press(page, "Make the token");
  const program = connect(install.keel.url, await page.getByRole("dialog").locator("code").innerText());
  onTestFinished(() => program.close());
  expect((await program.call("me.get", {})).user.admin).toBe(true);
  await review(page, "token-made");
  await press(page, "Close");
  await page.getByRole("listitem").filter({ hasText: "Nightly job" }).getByRole("button").click();
  await review(page, "token-revoke");
  await press(page, "Revoke");
  await expect.poll(() => program.status).toBe("signed_out");
});

test("a prompt's link leads a viewer through sign-in to the prompt, which they cannot answer", async () => {
  const { keel } = install;
  const sessionId = await install.create({ mode: "ask" });
  await keel.api.call("turn.send", { sessionId, text: script("Run it.", call("Bash", { command: "true" })) });
  const view = () => keel.api.call("session.view", { sessionId });
  await expect.poll(async () => (await view()).prompts).toHaveLength(1);
  const { session, prompts } = await view();
  const { id: userId } = await keel.api.call("user.create", { email: "viewer@example.com", name: "Viewer" });
  await keel.api.call("member.set", { workspaceId: session.workspaceId, userId, role: "viewer" });

  const { context, stop } = await startBrowser();
  onTestFinished(stop);
  const page = await openTab(context, `${keel.url}/sessions/${sessionId}/prompts/${prompts[0]?.id}`);
  await see(page, "Sign in to Keel");
  await page.goto(await keel.linkFor("viewer@example.com"));
  await see(page, "Run this command?");
  await see(page, "You can follow this session");
  await review(page, "viewer");
  expect(await button(page, "Allow").or(composer(page)).count()).toBe(0);
  await page.goto(keel.url);
  await see(page, "You cannot start a session yet");
  await review(page, "cannot-start");
});

test("a chosen theme outlasts a reload, and a wrong address leads back", async () => {
  const page = await install.open("/nowhere");
  await see(page, "There is no page here");
  await review(page, "not-found");
  await page.keyboard.press("Shift+?");
  await page.getByLabel("Command", { exact: true }).fill("theme");
  await page.getByRole("option", { name: "Use the dark theme" }).click();
  await page.reload();
  await page.getByRole("main").getByRole("link", { name: "New session" }).click();
  await see(page, "What should we work on?");
  const scheme = () => page.evaluate(() => getComputedStyle(document.documentElement).colorScheme);
  expect(await scheme()).toBe("dark");
  await choose(page, /^admin$/i, "Match the system");
  await expect.poll(scheme).toBe("light dark");
});

test("a screen whose code does not arrive says so, and a reload brings it", async () => {
  const page = await install.open("/inbox");
  await page.route("**/Audit-*.js", (request) => request.abort(), { times: 1 });
  await place(page, "Audit").click();
  await see(page, "This screen failed");
  await review(page, "screen-failed");
  await press(page, "Reload");
  await page.getByRole("list", { name: "Entries" }).waitFor();
});
