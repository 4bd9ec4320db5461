import { createServer } from "node:http";
import { connect } from "@keel/client/node";
import { OAuth2Server } from "oauth2-mock-server";
import { expect, onTestFinished, test } from "vitest";
import { button, choose, openTab, press, review, see } from "./browser.ts";
import { sharedInstall } from "./install.ts";
import { field, fill, password, place, row, sharedTeam, shownOnce } from "./people.ts";
import { call, listen, script } from "./servers.ts";

const install = sharedInstall();
const team = sharedTeam(install);

test("an invited person sets a password and a key, signs in again, and is out once disabled", async () => {
  const admin = await install.open("/settings/people");
  await press(admin, "Invite a person");
  await fill(admin, { Name: "Newcomer", Email: " Newcomer@example.com " });
  await review(admin, "invite-form");
  await press(admin, "Invite");
  const link = await shownOnce(admin);
  await review(admin, "invite-link");
  await press(admin, "Close");

  const page = await openTab(await team.signedOut(), link);
  await fill(page, { "New password": "short" });
  await press(page, "Set the password");
  await page.getByRole("alert").waitFor();
  await review(page, "invite");
  await fill(page, { "New password": password });
  await press(page, "Set the password");
  await see(page, "What should we work on?");

  await choose(page, "Newcomer", "Your account");
  await press(page, "Use my key");
  await fill(page, { "API key": "a-key-of-my-own" });
  await review(page, "own-key");
  await press(page, "Save");
  await see(page, "Your key ·");
  expect(await page.getByRole("navigation", { name: "Settings" }).getByRole("link").count()).toBe(3);
  await review(page, "account");
  await press(page, "Change");
  await fill(page, { "Current password": password, "New password": "another long password" });
  await review(page, "password");
  await press(page, "Change the password");
  await see(page, "Your password is changed");
  await choose(page, "Newcomer", "Sign out");
  await see(page, "Sign in to Keel");
  await page.goto(link);
  await see(page, "This invitation cannot be used");
  await review(page, "invite-used");

  await page.goto(`${install.keel.url}/usage?period=7d`);
  await fill(page, { Email: "newcomer@example.com", Password: password });
  await press(page, "Sign in");
  await page.getByRole("alert").waitFor();
  await fill(page, { Password: "another long password" });
  await press(page, "Sign in");
  await see(page, "No usage in this period");
  await review(page, "usage-empty");
  expect(await field(page, "Period").inputValue()).toBe("7d");

  await choose(admin, "Manage Newcomer", "Make an admin");
  await review(admin, "make-admin");
  await press(admin, "Make an admin");
  await place(page, "Audit").waitFor();
  await choose(admin, "Manage Newcomer", "Disable");
  await review(admin, "disable");
  await press(admin, "Disable");
  await see(page, "Sign in to Keel");

  await press(admin, "Manage Newcomer");
  await admin.getByRole("menu").waitFor();
  await review(admin, "person-menu");
  await admin.getByRole("menuitem", { name: "Edit" }).click();
  await fill(admin, { Name: "Leaver" });
  await review(admin, "person-edit");
  await press(admin, "Save");
  await row(admin, "Leaver").waitFor();

  await press(admin, "New service account");
  await fill(admin, { Name: "Release bot" });
  await review(admin, "service-account");
  await press(admin, "Add the account");
  await row(admin, "Release bot").waitFor();
  await review(admin, "people");
  await row(admin, "Release bot").getByRole("button", { name: "Tokens" }).click();
  await see(admin, "No tokens yet");
  await review(admin, "tokens-of");
  await press(admin, "New token");
  await fill(admin, { Name: "CI" });
  await review(admin, "token-for");
  await press(admin, "Make the token");
  const bot = connect(install.keel.url, await shownOnce(admin));
  onTestFinished(() => bot.close());
  expect((await bot.call("workspace.list", {})).workspaces).toMatchObject([{ name: "app", role: "member" }]);
  expect((await bot.call("token.list", {})).tokens).toMatchObject([{ name: "CI", expiresAt: expect.any(String) }]);
});

test("an owner manages members and who approves, and the member's screen follows", async () => {
  const { api } = install.keel;
  const workspaceId = await team.workspaceId();
  const address = `/settings/workspaces/${workspaceId}`;
  const colleague = await team.join("Colleague", "viewer");
  const owner = await (await team.join("Owner", "owner")).open(address);
  const page = await colleague.open(address);
  await see(page, "Only an owner can change these");
  await review(page, "team-read-only");
  expect(await button(page, "Add a member").or(button(page, "New webhook")).count()).toBe(0);

  await press(owner, "Remove Colleague");
  await review(owner, "member-remove");
  await press(owner, "Remove");
  await see(page, "You are not in this workspace");
  await review(page, "not-a-member");
  await press(owner, "Add a member");
  await fill(owner, { Email: colleague.email });
  await review(owner, "member-add");
  await press(owner, "Add");
  await field(owner, "Role of Colleague").selectOption("Owner");
  await button(page, "Add a member").waitFor();

  for (const name of ["Require a separate approver", "Resume interrupted turns"]) {
    await owner.getByRole("switch", { name }).click();
    await page.getByRole("switch", { name, checked: true }).waitFor();
    await owner.locator("[role=switch][aria-readonly]").first().waitFor({ state: "hidden" });
  }
  const { workspaces } = await api.call("workspace.list", {});
  expect(workspaces[0]?.settings).toMatchObject({ separateApprover: true, autoResume: true });

  const sessionId = await install.create({ mode: "ask" });
  await api.call("turn.send", { sessionId, text: script("Run it.", call("Bash", { command: "true" })) });
  await see(await install.open("/inbox"), "someone else must allow it");

  await api.call("workspace.update", { workspaceId, settings: { maxMode: "ask" } });
  await place(page, "New session").click();
  await press(page, "Mode: Ask");
  await expect.poll(() => page.getByRole("menuitemradio").count()).toBe(2);
  await review(page, "modes");
});

test("a webhook is added, tested and paused, and its failure shows", async () => {
  let status = 500;
  const receiver = await listen(createServer((_, response) => response.writeHead(status).end()));
  const page = await install.open("/settings/workspaces");
  await page.getByRole("link", { name: "Team" }).click();
  await press(page, "New webhook");
  await fill(page, { Name: "Chat", URL: `http://${receiver}/hook` });
  await review(page, "webhook-new");
  await press(page, "Add the webhook");
  expect(await shownOnce(page)).toMatch(/^whsec_/);
  await review(page, "webhook-secret");
  await press(page, "Close");
  await press(page, "Test");
  await see(page, "The last delivery failed");
  await review(page, "team", { long: true });
  status = 204;
  await press(page, "Test");
  await see(page, "The test was delivered");
  await press(page, "Edit");
  for (const name of ["Waiting requests", "Finished turns"]) await page.getByRole("switch", { name }).click();
  await review(page, "webhook-edit");
  await press(page, "Save");
  await see(page, "Paused");
  await press(page, "Delete Chat");
  await review(page, "webhook-delete");
  await press(page, "Delete");
  await see(page, "None yet");
});

test("single sign-on, set up in the settings, admits its domain with a group's role and explains a refusal", async () => {
  const provider = new OAuth2Server();
  await provider.issuer.keys.generate("RS256");
  await provider.start(0, "127.0.0.1");
  onTestFinished(() => provider.stop());
  provider.issuer.url = `http://127.0.0.1:${provider.address().port}`;
  let email = "outsider@example.org";
  provider.service.on("beforeTokenSigning", ({ payload }) =>
    Object.assign(payload, { sub: email, email, email_verified: true, name: "Lead", groups: ["leads"] }),
  );

  const admin = await install.open("/settings/signin");
  await admin.getByRole("switch", { name: "Single sign-on" }).click();
  await press(admin, "Add a group");
  await fill(admin, {
    Issuer: provider.issuer.url,
    "Name on the button": "Company",
    "Client ID": "keel",
    "Client secret": "a-client-secret",
    "Allowed domains": "example.com, example.net",
    Group: "leads",
  });
  await field(admin, "Role").selectOption("Owner");
  await review(admin, "sign-in-settings", { long: true });
  await press(admin, "Save");
  await see(admin, "The sign-in settings are saved");

  const page = await (await team.signedOut()).newPage();
  await page.goto(`${install.keel.url}/audit`);
  await press(page, "Continue with Company");
  await see(page, "Your email's domain is not allowed here");
  await review(page, "sign-in-refused");
  email = "lead@example.com";
  await press(page, "Continue with Company");
  await page.getByRole("list", { name: "Entries" }).waitFor();
});
