import { mkdtempSync, readFileSync, rmSync, statSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { Navigation, opensInBrowser, parseAddress, parseDeepLink } from "../src/address.ts";
import { type Keychain, Vault } from "../src/vault.ts";

const origin = "https://keel.example.com";

test("an address without a scheme gets TLS unless it is this machine's", () => {
  expect(parseAddress(" Keel.Example.com ")).toEqual({ origin, path: "/" });
  expect(parseAddress("localhost:7420/signin#a")).toEqual({ origin: "http://localhost:7420", path: "/signin#a" });
  expect(parseAddress("127.0.0.1.example.com").origin).toBe("https://127.0.0.1.example.com");
  for (const typed of ["", "a b", "file:///notes", "keel.example.com@other.example"])
    expect(() => parseAddress(typed), typed).toThrow("such as");
});

test("a keel:// link leads to a session or the inbox, and nowhere else", () => {
  expect(parseDeepLink("keel://keel.example.com/sessions/a/prompts/b")).toEqual({
    origin,
    path: "/sessions/a/prompts/b",
  });
  expect(parseDeepLink("keel://127.0.0.1:7420/inbox")?.origin).toBe("http://127.0.0.1:7420");
  for (const path of ["/signin#code", "/sessions/../signin", "/api/v1/rpc", "@other.example", ":99999"])
    expect(parseDeepLink(`keel://keel.example.com${path}`), path).toBeUndefined();
  expect(parseDeepLink("keel://Box.lan:7420/inbox", "http://box.lan:7420")?.origin).toBe("http://box.lan:7420");
  expect(parseDeepLink("keel://other.lan:7420/inbox", "http://box.lan:7420")?.origin).toBe("https://other.lan:7420");
  expect(parseDeepLink("--flag")).toBeUndefined();
});

test("a window leaves its server only to sign in", () => {
  const navigation = new Navigation(origin);
  const provider = "https://id.example.com/login";
  const steps = [provider, `${origin}/api/v1/auth/oidc/start`, provider, "file:///notes", `${origin}/`, provider];
  expect(steps.map((url) => navigation.allows(url))).toEqual([false, true, true, false, true, false]);
  expect([provider, "file:///notes", "smb://host", "?"].map(opensInBrowser)).toEqual([true, false, false, false]);
});

function vaultWith(change: Partial<Keychain> = {}) {
  const folder = mkdtempSync(join(tmpdir(), "keel-"));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  const path = join(folder, "server.json");
  const vault = new Vault(path, {
    isEncryptionAvailable: () => true,
    encryptString: (text) => Buffer.from(text).reverse(),
    decryptString: (sealed) => sealed.reverse().toString(),
    ...change,
  });
  vault.save({ local: false, origin, cookie: "a-secret" });
  return { vault, path };
}

test("the cookie is stored only as the keychain sealed it", () => {
  const { vault, path } = vaultWith();
  expect(JSON.parse(readFileSync(path, "utf8")).cookie).toBe(btoa("terces-a"));
  expect(statSync(path).mode & 0o777).toBe(0o600);
  expect(vault.load()).toEqual({ local: false, origin, cookie: "a-secret" });
  writeFileSync(path, "{");
  expect(vault.load()).toBeUndefined();
});

test.each<Partial<Keychain>>([
  { isEncryptionAvailable: () => false },
  { getSelectedStorageBackend: () => "basic_text" },
  { decryptString: () => expect.unreachable("another key") },
])("without a working keychain only the address is remembered (%#)", (change) => {
  expect(vaultWith(change).vault.load()).toEqual({ local: false, origin });
});
