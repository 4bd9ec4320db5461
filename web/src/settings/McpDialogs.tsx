import type { MCPServer, SetMCPParams } from "@keel/client";
import { useMutation } from "@tanstack/react-query";
import { useState } from "react";
import { plural } from "~/data/format.ts";
import { client, refresh, useAction } from "~/data/server.ts";
import { Button } from "~/ui/Button.tsx";
import { Callout } from "~/ui/Callout.tsx";
import { Choice } from "~/ui/Choice.tsx";
import { Dialog } from "~/ui/Dialog.tsx";
import { CodeField, Form, SelectField, TextField, type Values } from "~/ui/Form.tsx";
import { lines, parseHeader, parseVariable } from "./lines.ts";

interface Props {
  workspaceId: string;
  onClose(): void;
}

export function ImportMcpServers({ workspaceId, onClose }: Props) {
  const load = useAction("mcp.import", {
    refreshes: ["mcp.list"],
    inline: true,
    onSuccess: ({ skipped }) => skipped.length === 0 && onClose(),
  });
  return (
    <Dialog title="Import MCP servers" onClose={onClose}>
      <Form
        submit="Import"
        action={load}
        buttons={load.data && <Button onClick={onClose}>Done</Button>}
        onSubmit={({ text }) => load.mutate({ workspaceId, text: text("text") })}
      >
        <CodeField
          label="Configuration"
          hint="A whole file, or its mcpServers part. A server replaces the one with the same name."
          name="text"
          required
          placeholder={'{\n  "mcpServers": {\n    "tracker": {"url": "https://mcp.example.com/mcp"}\n  }\n}'}
        />
        {load.data && (
          <Callout tone="warn" title={`Imported ${plural(load.data.servers.length, "server")}`}>
            <ul>
              {load.data.skipped.map(({ name, reason }) => (
                <li key={name}>
                  Skipped <code className="text-sm">{name}</code>: {reason}
                </li>
              ))}
            </ul>
          </Callout>
        )}
      </Form>
    </Dialog>
  );
}

/** A name that stands alone keeps the value that is stored under it. */
const secrets = (text: string, stored: string[], parse: (line: string) => [string, string]) =>
  Object.fromEntries(lines(text).map((line) => (stored.includes(line) ? [line, null] : parse(line))));

function serverOf({ text, number }: Values, stored: string[] = []): Omit<SetMCPParams, "workspaceId"> {
  const place = text("url")
    ? { url: text("url"), headers: secrets(text("secrets"), stored, parseHeader) }
    : {
        command: text("command"),
        args: lines(text("args")),
        dir: text("dir"),
        env: secrets(text("secrets"), stored, parseVariable),
      };
  const only = text("only")
    .split(/[\s,]+/)
    .filter(Boolean);
  return { name: text("name"), ...place, only, timeoutSeconds: number("timeout"), disabled: !text("enabled") };
}

export function EditMcpServer({
  workspaceId,
  server,
  taken,
  onClose,
}: Props & { server?: MCPServer; taken?: string[] }) {
  const [remote, setRemote] = useState(Boolean(server?.url));
  const save = useMutation({
    meta: { inline: true },
    mutationFn: async (values: Values) => {
      const edited = serverOf(values, server?.secretNames);
      if (taken?.includes(edited.name.toLowerCase())) throw new Error("There is a server with that name already.");
      await client.call("mcp.set", { workspaceId, ...edited });
      await refresh("mcp.list");
    },
    onSuccess: onClose,
  });
  const keeping = server?.secretNames.length ? " A name alone keeps its value, if nothing above has changed." : "";
  return (
    <Dialog title={server ? `Edit ${server.name}` : "New MCP server"} onClose={onClose}>
      <Form submit="Save" action={save} onSubmit={save.mutate}>
        <div className="grid gap-3 sm:grid-cols-2">
          <TextField label="Name" name="name" required readOnly={Boolean(server)} defaultValue={server?.name} />
          <SelectField
            label="Kind"
            value={remote ? "url" : "command"}
            onChange={({ target }) => setRemote(target.value === "url")}
          >
            <option value="command">A command in the sandbox</option>
            <option value="url">A URL (streamable HTTP)</option>
          </SelectField>
        </div>
        {remote ? (
          <TextField label="URL" name="url" required className="font-mono" defaultValue={server?.url} />
        ) : (
          <>
            <div className="grid gap-3 sm:grid-cols-2">
              <TextField
                label="Command"
                name="command"
                required
                placeholder="npx"
                className="font-mono"
                defaultValue={server?.command}
              />
              <TextField label="Starts in" name="dir" placeholder="The session's folder" defaultValue={server?.dir} />
            </div>
            <CodeField label="Arguments" hint="One per line." name="args" defaultValue={server?.args?.join("\n")} />
          </>
        )}
        <CodeField
          label={remote ? "Headers" : "Variables"}
          hint={`One per line. They are stored encrypted, and never shown again.${keeping}`}
          name="secrets"
          placeholder={remote ? "Authorization: Bearer …" : "API_TOKEN=…"}
          defaultValue={server?.secretNames.join("\n")}
        />
        <div className="grid gap-3 sm:grid-cols-2">
          <TextField label="Only these tools" name="only" placeholder="All" defaultValue={server?.only?.join(", ")} />
          <TextField
            label="Seconds per call"
            name="timeout"
            type="number"
            min={1}
            placeholder="120"
            defaultValue={server?.timeoutSeconds}
          />
        </div>
        <Choice type="checkbox" name="enabled" label="Offer its tools to agents" defaultChecked={!server?.disabled} />
      </Form>
    </Dialog>
  );
}
