import { existsSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { expect, test } from "vitest";
import { answer, button, choose, composer, press, review, see, send, turnEnds } from "./browser.ts";
import { git, newSshKey, serveRepository, serveRepositoryOverSsh } from "./git-server.ts";
import { sharedInstall } from "./install.ts";
import { serveMcp } from "./mcp-server.ts";
import { fill } from "./people.ts";
import { call, script } from "./servers.ts";

const install = sharedInstall();

async function openSettings(name: string) {
  const page = await install.open("/settings/workspaces");
  await page.getByRole("listitem").filter({ hasText: name }).getByRole("link", { name: "Agents" }).click();
  return page;
}

test("a turn's changes have a diff, and a rewind names conflicts, can be undone, and brings the message back", async () => {
  const notes = install.keel.write("app/notes.txt", "one\ntwo\n");
  const made = join(dirname(notes), "made.txt");
  const { page, sessionId } = await install.openSession();
  const request = script("Change.", call("Bash", { command: "sed -i s/two/three/ notes.txt; echo new > made.txt" }));
  await send(page, request);
  await page.getByRole("button", { name: /2 files changed/ }).click();
  await page.getByRole("complementary", { name: "Changes" }).getByText("three", { exact: true }).waitFor();
  await review(page, "changes");
  await press(page, "Close the panel");

  install.keel.write("app/notes.txt", "someone else's\n");
  await press(page, "Rewind to before this turn");
  await page.getByLabel("Files only").check();
  await press(page, "Rewind");
  await page.getByRole("dialog").getByText("notes.txt").waitFor();
  expect(existsSync(made)).toBe(true);
  await review(page, "rewind");
  await press(page, "Keep these, rewind the rest");
  await button(page, "Undo the rewind").waitFor();
  expect([existsSync(made), readFileSync(notes, "utf8")]).toEqual([false, "someone else's\n"]);
  await review(page, "rewound");
  await press(page, "Undo the rewind");
  await review(page, "undo-rewind");
  await press(page, "Undo");
  await see(page, "was undone");
  expect(existsSync(made)).toBe(true);

  install.keel.write("app/notes.txt", "one\nthree\n");
  await press(page, "Rewind to before this turn");
  await press(page, "Rewind");
  await see(page, "No messages yet");
  expect(page.url()).not.toContain(sessionId);
  expect(await composer(page).inputValue()).toBe(request);
  expect([existsSync(made), readFileSync(notes, "utf8")]).toEqual([false, "one\ntwo\n"]);
});

test("a private repository is cloned, worked on in a worktree, pushed, and not deleted with unsaved work", async () => {
  const origin = dirname(install.keel.write("origin/README.md", "A shop.\n"));
  const url = await serveRepository(origin, "the-token");
  const page = await install.open("/");
  await press(page, "New workspace");
  await press(page, "From a git URL");
  await page.getByLabel("Git URL").fill(url);
  await page.getByLabel("Set-up command").fill("echo ready > set-up.txt");
  await press(page, "Clone");
  await page.getByRole("alert").waitFor();
  await review(page, "clone");
  await page.getByLabel("Access token or password").fill("the-token");
  await press(page, "Clone");
  await button(page, "Workspace: shop").waitFor();
  await button(page, "Works in: Own worktree").waitFor();
  await composer(page).pressSequentially("@read");
  await page.getByRole("option", { name: "README.md" }).waitFor();
  await review(page, "new-worktree");

  await page.getByRole("button", { name: /^Model:/ }).click();
  await page.getByLabel("Find a model").fill("scripted");
  await page.keyboard.press("Enter");
  await send(page, script("Add a cart.", call("Write", { path: "cart.go", content: "package shop\n" })));
  await turnEnds(page, "completed");
  await press(page, "Changes");
  await see(page, "2 uncommitted files");
  await see(page, /new\s+cart\.go/);
  await review(page, "worktree");
  await page.getByLabel("Commit message").fill("Add a cart");
  await press(page, "Commit all");
  await see(page, "1 unpushed commit");
  await press(page, "Close the panel");

  await choose(page, "Session menu", "Delete");
  await press(page, "Delete");
  await see(page, "The worktree holds 1 unpushed commit");
  await review(page, "delete-worktree");
  const download = page.waitForEvent("download");
  await page.getByRole("dialog").getByRole("link", { name: "Download the patch" }).click();
  expect(readFileSync(await (await download).path(), "utf8")).toContain("+package shop");
  await press(page, "Cancel");
  await press(page, "Changes");
  await press(page, "Push");
  await see(page, "1 commit pushed");
  expect(git(origin, "log", "-1", "--branches=keel/*", "--format=%s")).toBe("Add a cart");

  await press(page, "Close the panel");
  const commit = git(origin, "rev-parse", "--branches=keel/*");
  const write = call("Write", { path: "till.go", content: "package shop\n" });
  await send(page, script("More.", call("Push", { commit }), write));
  await page.getByRole("region", { name: "Push to the remote?" }).getByText(commit).waitFor();
  await review(page, "push");
  await press(page, "Changes");
  await press(page, "Deny");
  await see(page, "1 uncommitted file");
  await choose(page, "Session menu", "Delete");
  await press(page, "Delete");
  await press(page, "Delete with this work");
  await see(page, "What should we work on?");

  const settings = await openSettings("shop.git");
  await settings.getByLabel("Set-up command").fill("make deps");
  await press(settings, "Save the command");
  await see(settings, "Saved.");
  await review(settings, "git-settings");
  const { workspaces } = await install.keel.api.call("workspace.list", {});
  expect(workspaces.find(({ cloned }) => cloned)?.settings.setUpCommand).toBe("make deps");
});

test("a repository is cloned over SSH with the right key only, and its remote can be changed", async () => {
  const depot = await serveRepositoryOverSsh(dirname(install.keel.write("depot/STOCK.md", "A depot.\n")));
  const page = await install.open("/");
  await press(page, "New workspace");
  await press(page, "From a git URL");
  await fill(page, { "Git URL": depot.url, "Private key": newSshKey().private, "Host keys": depot.knownHosts });
  await press(page, "Clone");
  await page.getByRole("alert").getByText("Permission denied").waitFor();
  await review(page, "clone-ssh");
  await fill(page, { "Private key": depot.privateKey });
  await press(page, "Clone");
  await button(page, "Workspace: depot").waitFor();
  await composer(page).fill("");
  await composer(page).pressSequentially("@stock");
  await page.getByRole("option", { name: "STOCK.md" }).waitFor();

  const moved = await serveRepository(dirname(install.keel.write("moved/STOCK.md", "Moved.\n")), "the-token");
  const settings = await openSettings("depot.git");
  await press(settings, "Change");
  await fill(settings, { "Git URL": moved, "Access token or password": "the-token" });
  await review(settings, "remote");
  await press(settings, "Try and save");
  await settings.locator("code", { hasText: moved }).waitFor();
});

test("in the desktop app, a workspace's folder comes from the system's picker", async () => {
  const folder = dirname(install.keel.write("picked/README.md", ""));
  const page = await install.open("/");
  await page.addInitScript((path) => Object.assign(window, { keelDesktop: { pickFolder: async () => path } }), folder);
  await page.reload();
  await press(page, "New workspace");
  await press(page, "Browse…");
  await expect.poll(() => page.getByLabel("Folder on the server").inputValue()).toBe(folder);
  await review(page, "workspace-new");
  await press(page, "Use this folder");
  await button(page, "Workspace: picked").waitFor();
});

test("instructions are saved, and an MCP server is imported, tested, edited, used and deleted", async () => {
  const settings = await openSettings("projects/app");
  await settings.getByLabel("Instructions for agents").fill("Answer briefly.");
  await press(settings, "Save the instructions");
  await see(settings, "Saved.");
  const workspace = (await install.keel.api.call("workspace.list", {})).workspaces.find(({ name }) => name === "app");
  expect(workspace?.settings.instructions).toBe("Answer briefly.");

  const program = readFileSync(join(import.meta.dirname, "../../internal/mcp/testdata/servers/unruly.mjs"));
  const args = [install.keel.write("app/server.mjs", program)];
  const mcpServers = { tracker: { command: "node", args, env: { API_TOKEN: "a-secret-value" } }, empty: {} };
  await press(settings, "New server");
  await review(settings, "mcp-new", { long: true });
  await settings.keyboard.press("Escape");
  await press(settings, "Import JSON");
  await settings.getByLabel("Configuration").fill(JSON.stringify({ mcpServers }, null, 2));
  await press(settings, "Import");
  await see(settings, "Skipped empty");
  await review(settings, "mcp-import");
  await press(settings, "Done");
  await press(settings, "Edit");
  await settings.getByLabel("Only these tools").fill("structured, identity");
  await review(settings, "mcp-edit", { long: true });
  await press(settings, "Save");
  await settings.getByLabel("Only these tools").waitFor({ state: "hidden" });
  await press(settings, "Test");
  await see(settings, "It started");
  await settings.getByText(/^2 of \d+ tools$/).click();
  await review(settings, "mcp", { long: true });
  const servers = async () => (await install.keel.api.call("mcp.list", { workspaceId: workspace?.id ?? "" })).servers;
  expect(await servers()).toMatchObject([{ secretNames: ["API_TOKEN"], only: ["structured", "identity"] }]);

  const { page } = await install.openSession();
  await send(page, script("Look it up.", call("mcp__tracker__structured", {}), { text: "{{result}}" }));
  await page.getByRole("region", { name: "Use the tool “structured” of the MCP server “tracker”?" }).waitFor();
  await review(page, "mcp-prompt");
  await press(page, "Allow");
  await answer(page, "42").waitFor();

  await press(settings, "Delete tracker");
  await review(settings, "mcp-delete");
  await press(settings, "Delete");
  await expect.poll(servers).toEqual([]);
});

test("an MCP server is added by its URL, says why it fails, and answers once its header is right", async () => {
  const settings = await openSettings("projects/app");
  await press(settings, "New server");
  await settings.getByLabel("Kind").selectOption("url");
  await fill(settings, {
    Name: "wiki",
    URL: await serveMcp("the-token"),
    Headers: "Authorization: Bearer stale-token",
  });
  await press(settings, "Save");
  await press(settings, "Test");
  await see(settings, "It did not start");
  await review(settings, "mcp-url");
  await press(settings, "Edit");
  expect(await settings.getByLabel("Headers").inputValue()).toBe("Authorization");
  await fill(settings, { Headers: "Authorization: Bearer the-token" });
  await press(settings, "Save");
  await press(settings, "Test");
  await see(settings, "It started");

  const { page } = await install.openSession();
  await send(page, script("Look it up.", call("mcp__wiki__lookup", {}), { text: "{{result}}" }));
  await press(page, "Allow");
  await answer(page, "Releases ship on Tuesdays.").waitFor();
});

test("thinking and a skill stay folded until they are opened, and an edit shows its diff", async () => {
  install.keel.write(
    "app/.agents/skills/release/SKILL.md",
    "---\ndescription: Cuts a release.\n---\nTag the commit.\n",
  );
  install.keel.write("app/VERSION", "1.0\n");
  const { page } = await install.openSession();
  const load = { ...call("Skill", { name: "release" }), thinking: "There is a skill for that." };
  const edit = call("Edit", { path: "VERSION", old_string: "1.0", new_string: "1.1" });
  await send(page, script("Release.", load, call("Read", { path: "VERSION" }), edit));
  await turnEnds(page, "completed");
  expect(await page.locator("[data-tool=Edit]").innerText()).toMatch(/1\.0.*1\.1/s);
  for (const [line, hidden] of [
    [/^Thought/, "There is a skill for that."],
    [/^Load a skill\s*release/, "Tag the commit."],
  ] as const) {
    const details = page.getByText(hidden).filter({ hasNotText: "@script" });
    expect(await details.count()).toBe(0);
    await page.getByRole("button", { name: line }).click();
    await details.waitFor();
  }
  await review(page, "skill");
});
