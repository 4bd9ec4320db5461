import type { Credential } from "@keel/client";
import { useState } from "react";
import { CodeField, TextField, type Values } from "~/ui/Form.tsx";

const isSSH = (url: string) => /^\s*(ssh:\/\/|[^\s/:]+:(?!\/\/)\S{2})/.test(url);

/** Reads what `RemoteFields` holds. The fields of the other kind of URL are absent, and so empty. */
export function remoteOf({ text }: Values): { url: string; credential: Credential } {
  const fields = ["username", "password", "caCertificate", "privateKey", "knownHosts"];
  return { url: text("url"), credential: Object.fromEntries(fields.map((name) => [name, text(name)])) };
}

/** A git URL, and the credential that fits its kind. */
export function RemoteFields({ initialUrl = "" }: { initialUrl?: string }) {
  const [url, setUrl] = useState(initialUrl);
  return (
    <>
      <TextField
        label="Git URL"
        hint="HTTPS or SSH. The credential is stored encrypted, and no sandboxed command can read it."
        name="url"
        required
        placeholder="https://git.example.com/team/project.git"
        className="font-mono"
        value={url}
        onChange={({ target }) => setUrl(target.value)}
      />
      {isSSH(url) ? (
        <>
          <CodeField
            label="Private key"
            hint="A deploy key without a passphrase."
            name="privateKey"
            required
            className="max-h-24!"
          />
          <CodeField
            label="Host keys"
            hint="As ssh-keyscan prints them. Compare them with the fingerprints that the host publishes."
            name="knownHosts"
            className="max-h-24!"
            required
          />
        </>
      ) : (
        <>
          <div className="grid gap-3 sm:grid-cols-2">
            <TextField label="User name" name="username" placeholder="git" />
            <TextField
              label="Access token or password"
              name="password"
              type="password"
              autoComplete="new-password"
              placeholder="None if it is public"
            />
          </div>
          <details>
            <summary className="w-fit cursor-default text-faint text-sm">The server has a private certificate</summary>
            <div className="pt-2">
              <CodeField label="Certificate authority" hint="In PEM." name="caCertificate" />
            </div>
          </details>
        </>
      )}
    </>
  );
}

export function SetUpField({ value }: { value?: string }) {
  return (
    <CodeField
      label="Set-up command"
      hint="Runs once in each new worktree, in the sandbox. It reaches only the workspace's hosts."
      name="setUpCommand"
      placeholder="npm ci"
      defaultValue={value}
    />
  );
}
