import type { Role } from "@keel/client";
import type { Page, WebSocketRoute } from "playwright-core";
import { expect, test } from "vitest";
import { answer, button, composer, press, see, send, settle, turnEnds } from "./browser.ts";
import { sharedInstall } from "./install.ts";
import { field, place, sharedTeam } from "./people.ts";
import { call, script } from "./servers.ts";

const install = sharedInstall();
const team = sharedTeam(install);

const view = (sessionId: string) => install.keel.api.call("session.view", { sessionId });

/** Adds someone whose socket the test can cut, and whose frames it can change. */
async function joinOverLine(name: string, role: Role = "member") {
  const person = await team.join(name, role);
  const sockets: WebSocketRoute[] = [];
  const line = {
    up: true,
    cut: () => {
      for (const socket of sockets.splice(0)) void socket.close();
    },
    passes: (_frame: string) => true,
    received: (frame: string) => frame,
  };
  await person.context.routeWebSocket(/ws$/, (socket) => {
    if (!line.up) return socket.close();
    const server = socket.connectToServer();
    sockets.push(socket);
    server.onMessage((frame) => socket.send(line.received(String(frame))));
    socket.onMessage((frame) => line.passes(String(frame)) && server.send(frame));
  });
  const goDown = () => {
    line.up = false;
    line.cut();
  };
  return { ...person, line, goDown };
}

async function attachLog(page: Page) {
  const file = { name: "build.log", mimeType: "text/plain", buffer: Buffer.from("it broke") };
  await page.locator("input[type=file]").setInputFiles(file);
  await see(page, "build.log");
}

test("a message that failed after it was committed is not doubled by sending it again", async () => {
  const { open, line, goDown } = await joinOverLine("Repeater");
  const sessionId = await install.create();
  const page = await open(`/sessions/${sessionId}`);
  const refusal = JSON.stringify({ message: "The database is away.", data: { code: "unavailable" } });
  line.received = (frame) => frame.replace(/"result":\{"turnId":[^}]*\}/, `"error":${refusal}`);
  await send(page, "Only once");
  await see(page, "The database is away.");
  line.received = (frame) => frame;
  await turnEnds(page, "completed");
  await page.reload();
  await composer(page).waitFor();
  goDown();
  await press(page, "Send");
  await attachLog(page);
  line.up = true;
  await expect.poll(() => composer(page).inputValue()).toBe("");
  expect.soft(await page.getByText("build.log").count(), "what was attached meanwhile").toBe(1);
  expect((await view(sessionId)).turns).toHaveLength(1);
});

test("a waiting message with an attachment still waits after a look at another session", async () => {
  const { open, line, goDown } = await joinOverLine("Traveller");
  await install.create({ title: "Elsewhere" });
  const sessionId = await install.create({ title: "On the train" });
  const page = await open(`/sessions/${sessionId}`);
  await attachLog(page);
  goDown();
  await send(page, "See the log");
  await see(page, "Sends when Keel is back");
  await page.getByRole("link", { name: /Elsewhere/ }).click();
  await page.getByRole("link", { name: /On the train/ }).click();
  // The session shows again with the connection, before the server has answered the message.
  line.received = (frame) => frame.replace(/"id":\d+(?=,"result":\{"turnId")/, '"id":0');
  line.up = true;
  await answer(page, "See the log").waitFor();
  expect(await button(page, "Send").isDisabled()).toBe(true);
  line.received = (frame) => frame;
  line.cut();
  await expect.poll(() => composer(page).inputValue()).toBe("");
  expect((await view(sessionId)).turns).toHaveLength(1);
});

test("a waiting message that arrives leaves alone what was typed in another tab", async () => {
  const { open, line, goDown } = await joinOverLine("Juggler");
  const path = `/sessions/${await install.create()}`;
  const [first, second] = [await open(path), await open(path)];
  await composer(second).waitFor();
  await composer(first).waitFor();
  let held = true;
  line.passes = (frame) => !(held && frame.includes("turn.send"));
  await send(first, "The first thought");
  await expect.poll(() => composer(second).inputValue()).toBe("The first thought");
  await composer(second).fill("A second thought");
  await expect.poll(() => composer(first).inputValue()).toBe("A second thought");
  held = false;
  goDown();
  line.up = true;
  await turnEnds(first, "completed");
  await expect.poll(() => composer(first).isEditable()).toBe(true);
  expect(await composer(first).inputValue()).toBe("A second thought");
});

test("the next person in a browser neither sees nor sends the drafts of the last", async () => {
  const first = await joinOverLine("Leaver");
  const next = await team.join("Arriver", "member");
  const sessionId = await install.create();
  const page = await first.open("/");
  await composer(page).fill("Half a thought");
  await page.goto(`${install.keel.url}/sessions/${sessionId}`);
  await composer(page).waitFor();
  first.goDown();
  await send(page, "From the first person");
  await see(page, "Sends when Keel is back");
  await page.close();

  first.line.up = true;
  await first.context.addCookies(await next.context.cookies());
  const second = await first.open(`/sessions/${sessionId}`);
  await expect.poll(() => composer(second).inputValue()).toBe("");
  await place(second, "New session").click();
  await see(second, "What should we work on?");
  expect.soft(await composer(second).inputValue()).toBe("");
  expect((await view(sessionId)).turns).toEqual([]);
});

test("the lists are kept current after a connection that was lost during their first read", async () => {
  const { open, line, goDown } = await joinOverLine("Watcher");
  let unanswered = 0;
  line.passes = (frame) => !(/"(session|inbox)\.list"/.test(frame) && ++unanswered);
  const page = await open("/nowhere");
  await expect.poll(() => unanswered).toBe(2);
  line.passes = () => true;
  line.cut();
  await page.getByRole("navigation").getByText("Loading").waitFor({ state: "hidden" });
  const sessionId = await install.create({ title: "Made afterwards" });
  await see(page, "Made afterwards");

  await press(page, "Show archived sessions");
  await see(page, "Nothing is archived");
  await press(page, "Show archived sessions");
  goDown();
  await see(page, "Reconnecting to Keel");
  await install.keel.api.call("session.update", { sessionId, archived: true });
  line.up = true;
  await page.getByText("Made afterwards").waitFor({ state: "hidden" });
  await install.create({ title: "Made last" });
  await see(page, "Made last");
  await press(page, "Show archived sessions");
  await see(page, "Made afterwards");
});

test("a prompt names hidden characters, and takes no click just after it has replaced another", async () => {
  const { page, sessionId } = await install.openSession({ mode: "ask" });
  await send(page, script("Go.", call("Bash", { command: "echo \u202eone\r" }), call("Bash", { command: "echo two" })));
  await button(page, "Allow").waitFor();
  const card = page.getByRole("region", { name: "Run this command?" });
  expect(await card.locator("mark").allInnerTexts()).toEqual(["U+202E", "\\r"]);
  const promptId = (await view(sessionId)).prompts[0]?.id ?? "";
  const takesClicks = page.evaluate(
    (settled) =>
      new Promise((resolve) => {
        let goneAt = 0;
        new MutationObserver(() => {
          if (!document.querySelector(`section[data-prompt="${settled}"]`)) goneAt ||= performance.now();
          const allow = document.querySelector(`section[data-prompt]:not([data-prompt="${settled}"]) button`);
          // On a busy machine the next prompt may come too late to be mistaken for the first.
          if (allow) resolve(performance.now() - goneAt < 400 && getComputedStyle(allow).pointerEvents !== "none");
        }).observe(document.body, { childList: true, subtree: true });
      }),
    promptId,
  );
  await install.keel.api.call("prompt.answer", { sessionId, promptId, decision: "deny" });
  expect(await takesClicks).toBe(false);
  await press(page, "Allow");
  await turnEnds(page, "completed");
});

test("a session offers nothing that the server would refuse this person", async () => {
  const { open } = await team.join("Approver", "approver");
  const sessionId = await install.create();
  const path = install.keel.write("not-grantable/a.txt", "");
  await install.keel.api.call("turn.send", { sessionId, text: script("Read.", call("Read", { path })) });
  const page = await open(`/sessions/${sessionId}`);
  await expect.poll(() => button(page, "Allow").isDisabled()).toBe(true);
  await press(page, "Deny");
  await turnEnds(page, "completed");
  await install.keel.api.call("session.update", { sessionId, mode: "bypass" });
  await see(page, "only admins take part");
  expect(await composer(page).or(button(page, "Regenerate")).count()).toBe(0);
});

test("on a phone, the run is followed after its prompt was opened by a link and allowed", async () => {
  const sessionId = await install.create({ mode: "ask" });
  const text = ["A paragraph.\n\n".repeat(40)];
  const steps = [{ ...call("Bash", { command: "true" }), text }, { text: [...text, "The end."] }];
  await install.keel.api.call("turn.send", { sessionId, text: script("Go.", ...steps) });
  await expect.poll(async () => (await view(sessionId)).prompts).toHaveLength(1);
  const page = await install.open("/");
  await page.setViewportSize({ width: 390, height: 780 });
  await page.goto(`${install.keel.url}/sessions/${sessionId}/prompts/${(await view(sessionId)).prompts[0]?.id}`);
  await press(page, "Allow");
  await expect.poll(async () => (await page.getByText("The end.").last().boundingBox())?.y).toBeLessThan(780);
  await turnEnds(page, "completed");
  expect(await button(page, "Jump to the end").count()).toBe(0);
});

test("a message that is being edited does not take the focus when it scrolls back in", async () => {
  const sessionId = await install.create();
  await install.converse(sessionId, script("Talk.", { text: ["A paragraph.\n\n".repeat(100)] }));
  const page = await install.open(`/sessions/${sessionId}`);
  const transcript = page.getByRole("region", { name: "Transcript" });
  const scrollUp = async () => {
    await transcript.hover();
    await page.mouse.wheel(0, -10_000);
  };
  const edited = page.getByLabel("Edited message");
  await turnEnds(page, "completed");
  await scrollUp();
  await press(page, "Edit the message");
  expect(await edited.and(page.locator(":focus")).count()).toBe(1);
  await press(page, "Jump to the end");
  await edited.waitFor({ state: "detached" });
  await composer(page).focus();
  await scrollUp();
  await edited.waitFor();
  await settle(page);
  expect(await composer(page).and(page.locator(":focus")).count()).toBe(1);
});

test("the diff of an erased call leaves the open panel", async () => {
  const sessionId = await install.create();
  await install.converse(sessionId, script("Write.", call("Write", { path: "key.txt", content: "hunter2\n" })));
  const page = await install.open(`/sessions/${sessionId}?panel=changes`);
  const secret = page.getByRole("complementary").getByText("hunter2");
  await secret.waitFor();
  const rowId = (await view(sessionId)).rows.find(({ kind }) => kind === "tool")?.id ?? "";
  await install.keel.api.call("session.erase", { sessionId, rowId });
  await secret.waitFor({ state: "hidden" });
});

test("a search keeps what was typed, percent signs too", async () => {
  const page = await install.open("/search");
  await field(page, "Search all sessions").pressSequentially("a%20b %d");
  expect(await field(page, "Search all sessions").inputValue()).toBe("a%20b %d");
});

test("a screen whose code cannot be fetched says what to do, and the others go on", async () => {
  const page = await install.open("/");
  await page.route("**/assets/Usage-*.js", (route) => route.abort());
  await place(page, "Usage").click();
  await button(page, "Reload").waitFor();
  await place(page, "New session").click();
  await composer(page).waitFor();
});
