import type { MCPServer, WorkspaceEntry } from "@keel/client";
import { Plus, Trash2 } from "lucide-react";
import { useState } from "react";
import { plural } from "~/data/format.ts";
import { useAction, useRead } from "~/data/server.ts";
import { Visible } from "~/text/Visible.tsx";
import { Button, IconButton } from "~/ui/Button.tsx";
import { Callout } from "~/ui/Callout.tsx";
import { Confirm } from "~/ui/Dialog.tsx";
import { Loaded } from "~/ui/States.tsx";
import { Group } from "./Group.tsx";
import { List, ListRow } from "./List.tsx";
import { EditMcpServer, ImportMcpServers } from "./McpDialogs.tsx";

export function McpServers({ workspace: { id: workspaceId } }: { workspace: WorkspaceEntry }) {
  const query = useRead("mcp.list", { workspaceId }, { staleTime: 0 });
  const [dialog, setDialog] = useState<"import" | "new">();
  const close = () => setDialog(undefined);
  const actions = (
    <div className="flex gap-2">
      <Button onClick={() => setDialog("import")}>Import JSON</Button>
      <Button onClick={() => setDialog("new")}>
        <Plus />
        New server
      </Button>
    </div>
  );
  return (
    <Group
      title="MCP servers"
      hint="They give agents more tools. Each call asks, unless a rule allows it."
      actions={actions}
    >
      <Loaded query={query}>
        {({ servers }) => (
          <List empty="No MCP servers yet. Add one, or import the mcpServers JSON of another tool.">
            {servers.map((server) => (
              <Server key={server.name} workspaceId={workspaceId} server={server} />
            ))}
          </List>
        )}
      </Loaded>
      {dialog === "import" && <ImportMcpServers workspaceId={workspaceId} onClose={close} />}
      {dialog === "new" && (
        <EditMcpServer workspaceId={workspaceId} taken={query.data?.servers.map(({ name }) => name)} onClose={close} />
      )}
    </Group>
  );
}

function Server({ workspaceId, server }: { workspaceId: string; server: MCPServer }) {
  const { name, command, args = [], url, disabled, unset = [], listed, problem } = server;
  const [dialog, setDialog] = useState<"edit" | "delete">();
  const close = () => setDialog(undefined);
  const test = useAction("mcp.test", { refreshes: ["mcp.list"] });
  const remove = useAction("mcp.delete", { refreshes: ["mcp.list"] });
  const actions = (
    <>
      <Button disabled={test.isPending} onClick={() => test.mutate({ workspaceId, name })}>
        {test.isPending ? "Starting…" : "Test"}
      </Button>
      <Button onClick={() => setDialog("edit")}>Edit</Button>
      <IconButton icon={Trash2} label={`Delete ${name}`} onClick={() => setDialog("delete")} />
    </>
  );
  return (
    <ListRow
      title={disabled ? `${name} (off)` : name}
      detail={
        <code className="line-clamp-2">
          <Visible text={url ?? [command, ...args].join(" ")} />
        </code>
      }
      actions={actions}
    >
      {unset.length > 0 && <Callout tone="warn">Set {unset.join(", ")} in the workspace's environment.</Callout>}
      {problem && (
        <Callout tone="bad" title="It did not start. Edit it, then test again.">
          <Visible as="output" text={problem} />
        </Callout>
      )}
      {!problem && test.isSuccess && <Callout tone="good">It started, and listed its tools.</Callout>}
      {listed && <Tools {...server} />}
      {dialog === "edit" && <EditMcpServer workspaceId={workspaceId} server={server} onClose={close} />}
      {dialog === "delete" && (
        <Confirm
          title={`Delete ${name}?`}
          description="Its secrets go too, and it ends wherever it runs."
          action="Delete"
          onConfirm={() => remove.mutate({ workspaceId, name })}
          onClose={close}
        />
      )}
    </ListRow>
  );
}

function Tools({ tools, only }: MCPServer) {
  const offered = tools.filter(({ original }) => !only?.length || only.includes(original));
  return (
    <details className="text-sm">
      <summary className="w-fit cursor-default text-soft">
        {offered.length < tools.length && `${offered.length} of `}
        {plural(tools.length, "tool")}
      </summary>
      <ul className="mt-1.5 flex flex-col gap-1.5 pl-3.5">
        {offered.map(({ name, description, readOnly }) => (
          <li key={name} className="wrap-anywhere">
            <code>{name}</code> {readOnly && <span className="text-faint">says that it only reads</span>}
            <p className="line-clamp-2 text-faint">{description}</p>
          </li>
        ))}
      </ul>
    </details>
  );
}
