import { readFileSync } from "node:fs";
import type { Page } from "playwright-core";
import { expect, test } from "vitest";
import { answer, button, choose, composer, press, review, see, send, turnEnds } from "./browser.ts";
import { sharedInstall } from "./install.ts";
import { field, fill, place, row, sharedTeam } from "./people.ts";
import { call, script } from "./servers.ts";

const install = sharedInstall();
const team = sharedTeam(install);

const waiting = (page: Page) =>
  place(page, "Inbox")
    .innerText()
    .then((text) => Number(text.replace(/\D/g, "")));

async function raise(title: string, name: string, input: object) {
  const sessionId = await install.create({ mode: "ask", title });
  await install.keel.api.call("turn.send", { sessionId, text: script(title, call(name, input)) });
  return sessionId;
}

test("a member's turn waits, the approver answers from the inbox, both screens change, and the audit names both", async () => {
  const path = install.keel.write("notes/release.md", "The next release is Halyard.\n");
  const grantable = { filesystem: [{ path, access: "read", scope: "exact" } as const] };
  await install.keel.api.call("workspace.update", { workspaceId: await team.workspaceId(), settings: { grantable } });
  const sessionId = await install.create({ title: "Name the release" });
  const member = await (await team.join("Member", "member")).open(`/sessions/${sessionId}`);
  const approver = await (await team.join("Approver", "approver")).open("/inbox");
  await see(approver, "Nothing waits for you");
  await review(approver, "inbox-empty");

  await send(member, script("Name the release.", call("Read", { path }), { text: "It says: {{result}}" }));
  await see(member, "An approver of this workspace must answer");
  await review(member, "needs-approver");
  await row(approver, "Name the release").getByText(path).first().waitFor();
  expect([await waiting(member), await waiting(approver)]).toEqual([0, 1]);
  await member.getByRole("link", { name: /Name the release.*Waiting/ }).waitFor();
  expect(await place(member, "Audit").count()).toBe(0);
  await review(approver, "inbox");

  await press(approver, "Allow");
  await see(approver, "Nothing waits for you");
  await answer(member, "Halyard").waitFor();
  await see(member, "Allowed by Approver");
  expect(await waiting(approver)).toBe(0);

  await approver.getByRole("link", { name: /Name the release/ }).click();
  const present = member.getByRole("img", { name: "Also here: Approver" });
  await present.waitFor();
  await approver.getByRole("img", { name: "Also here: Member" }).waitFor();
  await review(member, "presence");
  await approver.goto(`${install.keel.url}/audit`);
  await see(approver, "The audit is for owners and admins");
  await review(approver, "audit-refused");
  await present.waitFor({ state: "hidden" });

  const admin = await install.open("/audit");
  await see(admin, "The agent ran Read for Member, approved by Approver");
  await admin.getByRole("button", { name: /Approver approved Read for Member/ }).click();
  await see(admin, "member@example.com");
  await review(admin, "audit", { long: true });
  await field(admin, "Action").selectOption("Decisions");
  await expect.poll(() => admin.locator("[data-action]").count()).toBe(1);
  await press(admin, "Export");
  await review(admin, "audit-export");
  await admin.keyboard.press("Escape");
  const [download] = await Promise.all([admin.waitForEvent("download"), choose(admin, "Export", "JSON Lines")]);
  const exported = JSON.parse(readFileSync(await download.path(), "utf8"));
  expect(exported).toMatchObject({ askedBy: { name: "Member" }, approvedBy: { name: "Approver" } });
  const [sheet] = await Promise.all([admin.waitForEvent("download"), choose(admin, "Export", "CSV")]);
  expect(sheet.suggestedFilename()).toMatch(/\.csv$/);
  const [, ...lines] = readFileSync(await sheet.path(), "utf8")
    .trim()
    .split("\n");
  expect(lines).toEqual([expect.stringContaining(",prompt.answer,approver@example.com,member@example.com,")]);
  await fill(admin, { To: "2020-01-01" });
  await see(admin, "No entries");
  await review(admin, "audit-empty");
  await press(admin, "Clear the filters");
  await see(admin, "Member sent a turn");

  await install.keel.api.call("session.delete", { sessionId });
  await admin.getByRole("button", { name: /Approver approved Read for Member/ }).click();
  await press(admin, "Erase its text");
  await review(admin, "audit-erase");
  await press(admin, "Erase for good");
  await see(admin, "Its text was erased.");
});

test("the inbox takes every kind of answer, notifies, and is complete after a reconnect", async () => {
  const { api } = install.keel;
  const { context, open } = await team.join("Reviewer", "member");
  // Headless Chromium shows no notifications, and every one of its pages has the focus.
  await context.addInitScript(`document.hasFocus = () => false; window.raised = [];
    window.Notification = class { static permission = "granted"; static requestPermission = async () => "granted";
      constructor(title, { body }) { raised.push(Object.assign(this, { title, body })); } };`);
  let cut: (() => unknown) | undefined;
  let reachable = true;
  await context.routeWebSocket(/ws$/, (socket) => {
    if (reachable) socket.connectToServer();
    else void socket.close();
    cut = () => socket.close();
  });
  const page = await open("/inbox");
  await see(page, "Nothing waits for you");
  await press(page, "Notify me");
  const settledMeanwhile = await raise("Clean the build", "Bash", { command: "make clean" });
  await expect.poll(() => page.evaluate("raised.map(({ body }) => body)")).toEqual(["Clean the build"]);

  reachable = false;
  await cut?.();
  await see(page, "Reconnecting to Keel");
  await api.call("turn.stop", { sessionId: settledMeanwhile });
  const questions = [{ question: "Which database?", options: [{ label: "Postgres" }, { label: "SQLite" }] }];
  const asked = await raise("Pick a store", "AskUserQuestion", { questions });
  await raise("Run the tests", "Bash", { command: "go test ./..." });
  await expect.poll(async () => (await api.call("inbox.list", {})).total).toBe(2);
  reachable = true;
  await page.evaluate("dispatchEvent(new Event('online'))");
  await expect.poll(() => waiting(page)).toBe(2);
  expect(await row(page, "Clean the build").count()).toBe(0);
  await review(page, "inbox-kinds");

  await row(page, "Run the tests").getByRole("button", { name: "Deny" }).click();
  await expect.poll(() => waiting(page)).toBe(1);
  await page.getByText("Postgres", { exact: true }).click();
  await press(page, "Answer");
  await see(page, "Nothing waits for you");
  expect((await api.call("session.view", { sessionId: asked })).prompts[0]?.answers).toEqual(["Postgres"]);
  await page.evaluate("raised[0].onclick()");
  await expect.poll(() => page.url()).toContain(`/sessions/${settledMeanwhile}/prompts/`);

  await place(page, "New session").click();
  await button(page, "Model: scripted").waitFor();
  await send(page, script("Take a while.", { text: "Busy", hang: true }));
  await answer(page, "Busy").waitFor();
  await press(page, "Stop");
  await expect.poll(() => page.evaluate("raised.at(-1).title")).toBe("The turn has ended");
});

test("a plan and a subagent's request are answered in the inbox", async () => {
  const { api } = install.keel;
  const planned = await install.create({ mode: "explore", title: "Plan the store" });
  const plan = script("Plan.", call("SubmitPlan", { plan: "## Add a store\n\nWrite the **schema** first." }));
  await api.call("turn.send", { sessionId: planned, text: plan });
  const prompt = script("Count.", call("Bash", { command: "echo $((6 * 7))" }), { text: "It is {{result}}" });
  const parent = await raise("Delegate", "Agent", { description: "Do the sum", prompt });
  const page = await install.open("/inbox");
  await page.getByRole("heading", { name: "Add a store" }).waitFor();
  await row(page, "subagent").getByText("6 * 7").last().waitFor();
  await review(page, "inbox-plan");

  await press(page, "Approve");
  await expect.poll(() => waiting(page)).toBe(1);
  await press(page, "Allow");
  await see(page, "Nothing waits for you");
  const view = (sessionId: string) => api.call("session.view", { sessionId });
  expect((await view(planned)).session.mode).toBe("auto");
  await expect.poll(async () => (await view(parent)).rows.find(({ name }) => name === "Agent")?.output).toContain("42");
});

test("usage never shows an unpriced model as free, and a budget stops a turn until it is raised", async () => {
  const { api } = install.keel;
  const [connection] = (await api.call("connection.list", {})).connections;
  const price = { input: 3, cached: 3, cacheWrite: 3, output: 15 };
  await api.call("connection.update", {
    connectionId: connection?.id ?? "",
    models: { large: { id: "large", price } },
  });
  const spend = script("Go.", { text: "Spent.", usage: { input: 400_000, output: 20_000 } });
  for (const model of ["large", "local"]) await install.converse(await install.create({ model }), spend);
  const spender = await team.join("Spender", "member");

  const admin = await install.open("/settings/budgets");
  await press(admin, "New budget");
  await field(admin, "For").selectOption("Spender");
  await fill(admin, { "Tokens a month": "0" });
  await review(admin, "budget-new");
  await press(admin, "Save");
  await see(admin, "Used up");
  await review(admin, "budgets");
  const page = await spender.open(`/sessions/${await install.create()}`);
  await send(page, script("Go.", { text: "Spent.", usage: { input: 900, output: 100 } }));
  await turnEnds(page, "failed");
  await press(admin, "Edit");
  await fill(admin, { "Tokens a month": "4000" });
  await press(admin, "Save");
  await see(admin, "0 of 4K tokens");
  await press(page, "Resume");
  await turnEnds(page, "completed");

  await place(admin, "Usage").click();
  const line = (name: string) => admin.getByRole("row", { name: new RegExp(`^${name}`) }).innerText();
  expect(await line("large")).toMatch(/420K\s+\$1\.50$/);
  expect(await line("local")).toMatch(/420K\s+Unpriced$/);
  expect(await line("app")).toContain("$1.50 + unpriced");
  await see(admin, "1K of 4K tokens");
  await admin.locator("[data-bar]").hover({ force: true });
  await see(admin, /tokens in \d+ requests/);
  await review(admin, "usage", { long: true });
  const day = admin.getByRole("slider", { name: "Usage by day" });
  await day.press("Home");
  const first = await day.getAttribute("aria-valuetext");
  await day.press("ArrowRight");
  expect([first, await day.getAttribute("aria-valuetext")]).toEqual([
    expect.stringMatching(/\b1\b.*: .* tokens in /),
    expect.stringMatching(/\b2\b.*: .* tokens in /),
  ]);
  await field(admin, "Period").selectOption("Last month");
  await see(admin, "No usage in this period");
  await admin.goto(`${install.keel.url}/settings/budgets`);
  await press(admin, "Remove the budget of Spender");
  await review(admin, "budget-remove");
  await press(admin, "Remove");
  await see(admin, "Spending has no limit");
  await review(admin, "budgets-empty");
});

test("the palette and shortcuts lead to a search, whose hit opens an old turn", async () => {
  const sessionId = await install.create({ title: "Tune the retries" });
  const turnId = await install.converse(sessionId, "Where is <b>maxRetryCount</b> set?");
  for (let turn = 0; turn < 24; turn++) await install.converse(sessionId, `Filler ${turn}`);
  const search = () => install.keel.api.call("session.search", { query: "retry_count" });
  await expect.poll(async () => (await search()).hits).toHaveLength(2);

  const page = await install.open("/");
  await composer(page).pressSequentially("g i /?");
  expect(await composer(page).inputValue()).toBe("g i /?");
  await page.keyboard.press("Control+k");
  await page.getByRole("option", { name: /Tune the retries/ }).waitFor();
  await review(page, "palette");
  await field(page, "Command").fill("retry_count");
  await page.getByRole("option", { name: /Search all sessions/ }).waitFor();
  await page.keyboard.press("Enter");
  const hit = row(page, "Message ·");
  expect(await hit.innerText()).toContain("<b>maxRetryCount</b>");
  expect(await hit.locator("mark").allInnerTexts()).toEqual(["RetryCount"]);
  await review(page, "search");
  await field(page, "Search all sessions").pressSequentially(" absent");
  await see(page, "Nothing matches");
  await review(page, "search-none");
  await field(page, "Search all sessions").fill("retry_count");
  await hit.click();
  await button(page, "Jump to the end").waitFor();
  await answer(page, "maxRetryCount").waitFor();
  expect(page.url()).toContain(turnId);

  await page.getByRole("heading", { level: 1 }).click();
  for (const key of "gi") await page.keyboard.press(key);
  await page.getByRole("heading", { name: "Inbox" }).waitFor();
  await page.keyboard.press("/");
  await see(page, "Search every session");
  await review(page, "search-empty");
});

test("a tab reloads when the server comes back with another version", async () => {
  const { context, open } = await team.join("Idler", "viewer");
  let upgrade = () => {};
  let version = "v1";
  const rewrite = (reply: unknown) => String(reply).replace(/"version":"[^"]*"/, `"version":"${version}"`);
  await context.route(/rpc$/, async (route) => route.fulfill({ body: rewrite(await (await route.fetch()).text()) }));
  await context.routeWebSocket(/ws$/, (socket) => {
    socket.connectToServer().onMessage((frame) => socket.send(rewrite(frame)));
    upgrade = () => {
      version = "v2";
      void socket.close();
    };
  });
  const page = await open("/settings/account");
  await see(page, "Keel v1");
  await Promise.all([page.waitForEvent("load"), upgrade()]);
  await see(page, "Keel v2");
});
