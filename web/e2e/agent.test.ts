import { expect, test } from "vitest";
import { answer, button, choose, composer, press, review, see, send, turnEnds } from "./browser.ts";
import { sharedInstall } from "./install.ts";
import { call, script } from "./servers.ts";

const install = sharedInstall();

test("messages sent during a run steer or wait, can be edited and withdrawn, and outlive a stop", async () => {
  const { page, sessionId, view } = await install.openSession({ mode: "ask" });
  const tasks = [
    { text: "Read the code", status: "completed" },
    { text: "Run the tests", status: "in_progress" },
    { text: "Write it up", status: "pending" },
  ];
  await send(page, script("Work.", call("UpdateTasks", { tasks }), call("Bash", { command: "true" })));
  await button(page, "Allow").waitFor();
  const queue = page.getByRole("region", { name: "Queued messages" });
  const enqueue = async (text: string, action: string) => {
    await composer(page).fill(text);
    await press(page, action);
    await queue.getByText(text).waitFor();
    await expect.poll(() => composer(page).inputValue()).toBe("");
  };
  await enqueue(script("Mind the docs.", { text: "Minding", hang: true }), "Steer");
  await enqueue("Then the changelgo", "Queue for the next turn");
  await press(page, "Edit the queued message");
  await page.getByLabel("Queued message", { exact: true }).fill("Then the changelog");
  await review(page, "queue-edit");
  await press(page, "Save");
  await enqueue("Never mind this", "Queue for the next turn");
  await press(page, "Withdraw");
  await queue.getByText("Never mind this").waitFor({ state: "hidden" });

  // A reload that comes before the server's answer sends the message again.
  const unanswered = JSON.stringify((await view()).queue[1]?.message);
  await page.evaluate(([key, draft]) => localStorage.setItem(key, draft), [
    `keel.draft.${(await view()).session.createdBy}.${sessionId}`,
    unanswered,
  ] as const);
  await page.reload();
  await expect.poll(() => composer(page).inputValue()).toBe("");
  expect((await view()).queue).toHaveLength(2);
  await composer(page).fill("And one more thing");
  await review(page, "queue");

  await press(page, "Allow");
  await answer(page, "Minding").waitFor();
  await see(page, "Sent during the run");
  await press(page, "Stop");
  await page.getByRole("button", { name: /1 of 3 done.*Run the tests/ }).click();
  await page.getByRole("region", { name: "Tasks" }).getByText("Write it up").waitFor();
  await button(page, "Send now").waitFor();
  await review(page, "tasks");
  await press(page, "Send now");
  await answer(page, "You said: Then the changelog").waitFor();
  expect(await view()).toMatchObject({ queue: [], turns: [{ status: "aborted" }, {}] });
});

test("during a run Ctrl+Enter steers, and Enter queues", async () => {
  const { page, view } = await install.openSession({ mode: "ask" });
  await send(page, script("Work.", call("Bash", { command: "true" })));
  await button(page, "Allow").waitFor();
  for (const [text, keys] of Object.entries({ Afterwards: "Enter", Meanwhile: "Control+Enter" })) {
    await composer(page).fill(text);
    await composer(page).press(keys);
    await expect.poll(() => composer(page).inputValue()).toBe("");
  }
  await press(page, "Allow");
  await answer(page, "You said: Afterwards").waitFor();
  const { rows, turns } = await view();
  const turnOf = (text: string) => rows.find((row) => row.text === text)?.turnId;
  expect([turnOf("Meanwhile"), turnOf("Afterwards")]).toEqual(turns.map(({ id }) => id));
});

test("questions take options and free text or are declined, and an approved plan switches the mode", async () => {
  const { page, view } = await install.openSession({ mode: "explore" });
  const questions = [
    {
      question: "Which database?",
      options: [{ label: "Postgres", description: "Already in use" }, { label: "SQLite" }],
    },
    { question: "Which checks?", multiSelect: true, options: [{ label: "Lint" }, { label: "Unit tests" }] },
  ];
  const plan = "## Add a store\n\n1. Write the **schema**.\n2. Call it from `main.go`.";
  const ask = call("AskUserQuestion", { questions });
  await send(page, script("Plan it.", ask, ask, call("SubmitPlan", { plan })));
  await page.getByLabel("SQLite").check();
  expect(await button(page, "Answer").isDisabled()).toBe(true);
  await page.getByLabel("Postgres").check();
  await page.getByLabel("Lint").check();
  await page.getByLabel("Unit tests").check();
  await page.getByLabel("Your own answer").last().fill(" a fuzzer ");
  await review(page, "question");
  await press(page, "Answer");
  await see(page, "Answered by you");
  expect((await view()).prompts[0]?.answers).toEqual(["Postgres", "Lint, Unit tests, a fuzzer"]);
  await press(page, "Decline");
  await see(page, "Declined by you");
  await page
    .getByRole("region", { name: "Carry out this plan?" })
    .getByRole("heading", { name: "Add a store" })
    .waitFor();
  await review(page, "plan");
  await press(page, "Approve");
  await button(page, "Mode: Auto").waitFor();
  await see(page, "Plan approved by you");
});

test("a subagent's prompt is answered in the root session, and its own session is read-only and unlisted", async () => {
  const { page, sessionId } = await install.openSession({ mode: "ask", title: "The root" });
  const prompt = script("Count.", call("Bash", { command: "echo $((6 * 7))" }), { text: "It is {{result}}" });
  await send(page, script("Delegate.", call("Agent", { description: "Do the sum", prompt })));
  await page.getByRole("region", { name: "Run this command?" }).getByText("6 * 7").last().waitFor();
  await see(page, /1 call · Run echo/);
  await review(page, "subagent");
  await press(page, "Allow");
  await turnEnds(page, "completed");
  await page.getByRole("link", { name: "Open its session" }).click();
  await answer(page, "It is 42").waitFor();
  expect(await composer(page).count()).toBe(0);
  expect(await button(page, "Regenerate").count()).toBe(0);
  expect(await page.getByRole("navigation").getByText("Do the sum").count()).toBe(0);
  await review(page, "child");
  await page.getByRole("link", { name: "Open its parent" }).click();
  await page.waitForURL(`**/${sessionId}`);
});

test("the context shows how full it is, and a summary is marked in the transcript", async () => {
  const { id: connectionId } = await install.keel.api.call("connection.create", {
    name: "Small",
    api: "openai-chat",
    baseUrl: install.keel.modelUrl,
    contextWindow: 100_000,
  });
  const { page, sessionId, view } = await install.openSession({ connectionId });
  await install.converse(sessionId, script("Fill.", { text: "Filled.", usage: { input: 39_000, output: 1000 } }));
  await press(page, "Context: 40% full");
  await review(page, "context");
  await press(page, "Summarise now");
  await see(page, "The model has a summary of everything above");
  expect((await view()).context.tokens).toBeLessThan(40_000);
  await answer(page, "Filled.").waitFor();
});

test("files are attached and mentioned, and an attachment, a call and a message can each be erased", async () => {
  const { page, view } = await install.openSession();
  await page.locator("input[type=file]").setInputFiles([
    { name: "build.log", mimeType: "text/plain", buffer: Buffer.from("\ufeffit broke\r\n", "utf16le") },
    { name: "program", mimeType: "application/octet-stream", buffer: Buffer.from([127, 0, 1]) },
  ]);
  await see(page, "Not attached: program");
  await composer(page).pressSequentially("See @mai");
  await page.getByRole("option", { name: "main.go" }).waitFor();
  await review(page, "mention");
  await composer(page).press("Enter");
  expect(await composer(page).inputValue()).toBe("See @main.go ");
  await send(page, script("See @main.go", call("Bash", { command: "echo hunter2" })));
  await turnEnds(page, "completed");
  await page.getByRole("link", { name: "main.go", exact: true }).waitFor();

  await press(page, "Erase the message");
  await page.getByLabel("Only build.log").check();
  await review(page, "erase");
  await press(page, "Erase for good");
  await see(page, "1 attachment erased");
  await press(page, "Erase the message");
  await press(page, "Erase for good");
  await see(page, "Message erased");
  await choose(page, "Session menu", "Erase a message or a call");
  await button(page, "Erase the tool call").waitFor();
  await review(page, "erasing");
  await press(page, "Erase the tool call");
  await press(page, "Erase for good");
  await see(page, "Run: erased");
  expect((await page.content()) + JSON.stringify(await view())).not.toMatch(/hunter2|build\.log/);
});

test("a turn that the budget refuses says so", async () => {
  const { page, view } = await install.openSession();
  const budget = { scope: "workspace", subjectId: (await view()).session.workspaceId } as const;
  await install.keel.api.call("budget.set", { ...budget, tokens: 0 });
  await send(page, "Spend.");
  await see(page, "This month's budget is used up");
  await install.keel.api.call("budget.set", budget);
  await press(page, "Resume");
  await answer(page, "You said: Spend.").waitFor();
});
