import { dirname } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { answer, button, choose, composer, press, review, see, send, settle, turnEnds } from "./browser.ts";
import { sharedInstall } from "./install.ts";
import { place } from "./people.ts";
import { call, script } from "./servers.ts";

const install = sharedInstall();

test("text shows while it streams, survives a reload whole, and stop keeps it", async () => {
  const { page, view } = await install.openSession();
  await send(page, script("Talk.", { text: "Grüße 🚢 so far", hang: true }));
  await answer(page, "so far").waitFor();
  await page.reload();
  await expect.poll(() => answer(page, "so far").innerText()).toBe("Grüße 🚢 so far");
  await press(page, "Stop");
  await see(page, "Stopped by you");
  expect(await answer(page, "so far").innerText()).toContain("Interrupted here");
  expect((await view()).turns).toMatchObject([{ status: "aborted", abortSource: "renderer.stop_button" }]);
});

test("a retry shows live, and a failure says what to do and can resume", async () => {
  const { page, view } = await install.openSession();
  await send(page, script("Busy.", { error: { status: 429, message: "Slow down", retryAfterMs: 20_000 } }));
  await see(page, /rate limit was reached. Trying again in/);
  await review(page, "retry");
  await press(page, "Stop");
  await turnEnds(page, "aborted");
  await send(page, script("Long.", { text: "Half an", finish: "cut_off" }));
  await see(page, "The turn ended at the model's output limit");
  await see(page, /scripted · .* in, .* out · unpriced/);
  await send(page, script("Locked.", { error: { status: 401, message: "Bad key" } }));
  await see(page, "The provider refused the key");
  await review(page, "failures");
  const runId = async () => (await view()).turns.at(-1)?.runId;
  const first = await runId();
  await press(page, "Resume");
  await expect.poll(runId).not.toBe(first);
});

test("model and tool text stays text, and each tool has its card", async () => {
  const { page } = await install.openSession();
  const markdown =
    "## Findings\n\nOne **TODO** &amp; `main`. <img src=x onerror=alert(1)> ![pixel](https://example.com/p.png)\n\n" +
    '```go\nfunc main() {\n\tfmt.Println("hi") // greet\n}\n```\n\n| File | Hits |\n| - | -: |\n| main.go | 1 |';
  await send(
    page,
    script(
      "Look around.",
      call("Grep", { pattern: "TODO" }),
      call("Bash", { command: "seq 200000; printf '\\033[31m<b>red</b>\\033[0m\\n' # \u202e" }),
      { text: markdown },
    ),
  );
  await turnEnds(page, "completed");
  await page.locator(".hljs-keyword", { hasText: "func" }).waitFor();
  expect(await answer(page, "Findings").innerText()).toContain(
    "One TODO & main. <img src=x onerror=alert(1)> Image: pixel",
  );
  expect(await page.getByRole("main").locator("img, b").count()).toBe(0);
  const terminal = page.locator("[data-tool=Bash]");
  expect(await terminal.innerText()).toContain("200000\n<b>red</b>\n");
  expect(await terminal.locator("mark").first().innerText()).toBe("U+202E");
  await review(page, "cards");
  const full = await page.request.get(install.keel.url + (await terminal.getByRole("link").getAttribute("href")));
  expect(await full.text()).toContain("\n100000\n");
  await page.locator("[data-tool=Grep] button").click();
  expect(await page.locator("[data-tool=Grep]").innerText()).toMatch(/main\.go\s+3\s+\/\/ TODO: greet/);
});

test("the content security policy stops markup that got into the page anyway", async () => {
  const page = await (await install.open("/")).context().newPage();
  onTestFinished(() => page.close());
  await page.goto(install.keel.url);
  await page.evaluate((elsewhere) => {
    const refused = new Set<string>();
    addEventListener("securitypolicyviolation", ({ effectiveDirective }) => {
      document.body.dataset.refused = [...refused.add(effectiveDirective)].sort().join(" ");
    });
    document.body.insertAdjacentHTML("beforeend", `<img src="${elsewhere}" onerror="document.body.remove()">`);
  }, install.keel.modelUrl);
  await expect.poll(() => page.locator("body").getAttribute("data-refused")).toBe("img-src script-src-attr");
});

test("a message, an answer, its code and its link can be copied", async () => {
  const { page, sessionId, view } = await install.openSession();
  await page.context().grantPermissions(["clipboard-read", "clipboard-write"]);
  const text = "Run **this**:\n\n```sh\nmake test\n```";
  const message = script("How?", { text });
  await send(page, message);
  await turnEnds(page, "completed");
  const copies = {
    "Copy the message": message,
    "Copy the answer": text,
    "Copy code": "make test",
    "Copy a link to this turn": `${install.keel.url}/sessions/${sessionId}/turns/${(await view()).turns[0]?.id}`,
  };
  for (const [name, copied] of Object.entries(copies)) {
    await press(page, name);
    await expect.poll(() => page.evaluate(() => navigator.clipboard.readText())).toBe(copied);
  }

  // A page on plain HTTP, away from localhost, has no navigator.clipboard.
  const clipboard = await page.evaluateHandle(() => navigator.clipboard);
  await page.evaluate(() => Object.defineProperty(navigator, "clipboard", { value: undefined }));
  await press(page, "Copy the answer");
  await expect.poll(() => clipboard.evaluate((real) => real.readText())).toBe(text);
});

test("a request can be narrowed, its grant revoked, and the next one denied with a note", async () => {
  const { page, view } = await install.openSession();
  const file = install.keel.write("shared/a.csv", "1\n");
  const expansion = {
    filesystem: [{ path: dirname(file), access: "write", scope: "subtree" }],
    network: [{ host: "example.com", port: 443 }],
  };
  const request = script(
    "Get data.",
    call("request_sandbox_boundary", { expansion, justification: "I need the data." }),
    { text: "{{result}}" },
  );
  await send(page, request);
  await press(page, "Narrow it");
  await press(page, "Leave out");
  await page.getByLabel("Access", { exact: true }).selectOption("read");
  await review(page, "narrow");
  await press(page, "Allow");
  await turnEnds(page, "completed");
  expect((await view()).boundary.grants.map((grant) => grant.expansion)).toEqual([
    { filesystem: [{ ...expansion.filesystem[0], access: "read" }] },
  ]);

  await press(page, "Boundary");
  await button(page, "Revoke").waitFor();
  await review(page, "boundary");
  await press(page, "Revoke");
  await expect.poll(async () => (await view()).boundary.grants).toEqual([]);

  await press(page, "Close the panel");
  await send(page, request);
  await press(page, "Add a note");
  await page.getByLabel("Note to the agent").fill("Use the fixtures instead.");
  await review(page, "note");
  await press(page, "Deny");
  await answer(page, "Use the fixtures instead.").waitFor();
});

test("in ask mode a command waits for a person, then shows its output as it runs", async () => {
  const { page } = await install.openSession();
  await choose(page, /^Mode:/, "Asks before each change");
  await button(page, "Mode: Ask").waitFor();
  await send(
    page,
    script(
      "Serve.",
      call("Bash", { command: "sleep 600", run_in_background: true }),
      call("Bash", { command: "echo $((6 * 7)); sleep 600" }),
    ),
  );
  const prompt = page.getByRole("region", { name: "Run this command?" });
  await prompt.getByText("sleep 600").last().waitFor();
  await review(page, "permission");
  await press(page, "Allow");
  await prompt.getByText("6 * 7").last().waitFor();
  await press(page, "Allow");
  await page.locator("[data-status=running] pre", { hasText: /^42$/ }).waitFor();

  await press(page, "Background commands");
  const panel = page.getByRole("complementary");
  await panel.getByText("Running").waitFor();
  await review(page, "commands");
  await panel.getByRole("button", { name: "Stop" }).click();
  await panel.getByText("Running").waitFor({ state: "hidden" });
  await press(page, "Close the panel");
  await press(page, "Stop");
  await page.locator("[data-tool=Bash][data-status=aborted]").waitFor();
});

test("a prompt names a character in a path that looks like a space", async () => {
  const { page } = await install.openSession({ mode: "ask" });
  await send(page, script("Write.", call("Write", { path: "a\u00a0b.txt", content: "" })));
  await page.getByRole("region", { name: "Change this file?" }).getByText("U+00A0").first().waitFor();
  await press(page, "Stop");
  await turnEnds(page, "aborted");
});

test("a draft survives a reload, an input method's Enter sends nothing, and a picture goes along", async () => {
  const { page, view } = await install.openSession();
  await composer(page).fill("にほん");
  await page.reload();
  expect(await composer(page).inputValue()).toBe("にほん");
  const devtools = await page.context().newCDPSession(page);
  await devtools.send("Input.imeSetComposition", { text: "ご", selectionStart: 1, selectionEnd: 1 });
  await devtools.send("Input.dispatchKeyEvent", { type: "rawKeyDown", key: "Enter" });
  await devtools.send("Input.insertText", { text: "語" });
  expect(await composer(page).inputValue()).toContain("語");
  const buffer = await page.screenshot({ clip: { x: 0, y: 0, width: 120, height: 80 } });
  await page.locator("input[type=file]").setInputFiles({ name: "shot.png", mimeType: "image/png", buffer });
  await page.getByAltText("Attachment 1").waitFor();
  await review(page, "attachment");
  await composer(page).fill("日本");
  await composer(page).press("Enter");
  await turnEnds(page, "completed");
  expect((await view()).rows.filter(({ kind }) => kind === "user")).toMatchObject([{ text: "日本" }]);
  await expect
    .poll(() => page.locator("[data-row=user] img").evaluate((image: HTMLImageElement) => image.naturalWidth))
    .toBe(120);
  expect(await composer(page).inputValue()).toBe("");
});

test("a long answer is followed to its end, unless the person scrolls up", async () => {
  const { page } = await install.openSession();
  const transcript = page.getByRole("region", { name: "Transcript" });
  const position = () =>
    transcript.evaluate((box) => ({ top: box.scrollTop, below: box.scrollHeight - box.clientHeight - box.scrollTop }));
  await send(page, script("Go on.", { text: ["A **short** paragraph.\n\n"], repeat: 5000, paceMs: 20 }));
  await expect.poll(async () => (await position()).top).toBeGreaterThan(1500);
  await transcript.hover();
  await page.mouse.wheel(0, -600);
  await button(page, "Jump to the end").waitFor();
  await settle(page);
  const held = await position();
  await expect.poll(async () => (await position()).below).toBeGreaterThan(held.below + 500);
  expect((await position()).top).toBe(held.top);
  await press(page, "Jump to the end");
  await press(page, "Stop");
  await turnEnds(page, "aborted");
  await expect.poll(async () => (await position()).below).toBeLessThan(2);
});

test("an answer that comes in one burst is built up in steps, and ends whole and in view", async () => {
  const { page } = await install.openSession();
  const rows = Array.from({ length: 600 }, (_, n) => `| Row ${n} | 🚢 [note] |\n`).join("");
  await page.evaluate(() => {
    let [before, largest] = [0, 0];
    new MutationObserver(() => {
      const now = document.querySelectorAll("tbody tr").length;
      [before, largest] = [now, Math.max(largest, now - before)];
      document.body.dataset.largestStep = String(largest);
    }).observe(document.body, { childList: true, subtree: true });
  });
  await send(
    page,
    script("List.", { text: [`| A | B |\n| - | - |\n${rows}\n[note]: https://example.com\n\nThe end.`] }),
  );
  await answer(page, "The end.").waitFor();
  expect(await page.locator("tbody tr", { hasText: "🚢 note" }).locator("a").count()).toBe(600);
  expect(Number(await page.locator("body").getAttribute("data-largest-step"))).toBeLessThan(100);
  await expect.poll(async () => (await page.locator("[data-turn]").boundingBox())?.y).toBeLessThan(820);
});

test("a message sent while Keel is down arrives once, and a turn that the crash cut can resume", async () => {
  const { page, view } = await install.openSession();
  await send(page, script("Talk.", { text: "Before the crash", hang: true }));
  await answer(page, "Before the crash").waitFor();
  const idle = await install.openSession();
  await install.keel.kill();
  await see(page, "Reconnecting to Keel");
  await see(idle.page, "Reconnecting to Keel");
  await send(idle.page, "Are you there?");
  await see(idle.page, "Sends when Keel is back");
  await review(idle.page, "offline");
  await place(page, "Usage").click();
  await see(page, "This screen needs the server");
  await review(page, "screen-offline");
  await page.goBack();
  await install.keel.start();
  await answer(idle.page, "You said: Are you there?").waitFor();
  expect((await idle.view()).turns).toHaveLength(1);

  await see(page, "Keel restarted during this turn");
  await press(page, "Resume");
  await turnEnds(page, "completed");
  expect((await view()).turns).toHaveLength(1);
  await answer(page, "Before the crash").waitFor();
});

test("while Postgres is away a banner says so, a draft is kept, and work goes on afterwards", async () => {
  const { page, view } = await install.openSession();
  const admit = (on: boolean) => install.keel.sql(`ALTER DATABASE postgres ALLOW_CONNECTIONS ${on}`, "template1");
  onTestFinished(() => void admit(true));
  admit(false);
  install.keel.sql("SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE datname = 'postgres'", "template1");
  await see(page, "Keel cannot reach its database");
  await composer(page).fill("Still there?");
  await review(page, "database-away");
  admit(true);
  await page.getByText("Keel cannot reach its database").first().waitFor({ state: "hidden" });
  await press(page, "Send");
  await answer(page, "You said: Still there?").waitFor();
  expect((await view()).turns).toHaveLength(1);
});

test("on a phone a session is found in the drawer, and its prompt is answered by keyboard alone", async () => {
  const sessionId = await install.create({ mode: "ask", title: "Waiting on a phone" });
  const text = script("Write.", call("Write", { path: "notes.txt", content: "one\ntwo\n" }));
  await install.keel.api.call("turn.send", { sessionId, text });
  const page = await install.open("/");
  await page.setViewportSize({ width: 360, height: 700 });
  await press(page, "Open the sidebar");
  await page.getByRole("link", { name: /Needs you/ }).waitFor();
  await review(page, "drawer");
  await press(page, "Admin");
  await page.getByRole("menu").waitFor();
  await review(page, "account-menu");
  await page.keyboard.press("Escape");
  await page.getByRole("link", { name: /Waiting on a phone.*Needs you/ }).click();
  await page.getByRole("region", { name: "Change this file?" }).getByText("two").waitFor();
  await review(page, "file-prompt");
  expect(await page.evaluate(() => document.documentElement.scrollWidth)).toBe(360);
  await expect
    .poll(async () => {
      await page.keyboard.press("Shift+Tab");
      return page.evaluate(() => document.activeElement?.textContent);
    })
    .toBe("Allow");
  await page.keyboard.press("Enter");
  await page.locator("[data-tool=Write][data-status=completed]").waitFor();
  await choose(page, "Session menu", "Changes");
  await page.getByRole("dialog", { name: "Changes" }).getByText("two", { exact: true }).waitFor();
});
