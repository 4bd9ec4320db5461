import { useInfiniteQuery } from "@tanstack/react-query";
import { Download, FileJson, FileSpreadsheet, Lock, RotateCw, ScrollText, X } from "lucide-react";
import { useOversees, useUsers, useWorkspaces } from "~/data/account.ts";
import { client, useRead } from "~/data/server.ts";
import { ScrollingPage } from "~/shell/Page.tsx";
import { Button, IconButton } from "~/ui/Button.tsx";
import { Filter, useFilters } from "~/ui/Filters.tsx";
import { Input } from "~/ui/Form.tsx";
import { Menu, MenuItem } from "~/ui/Menu.tsx";
import { Paged } from "~/ui/Paged.tsx";
import { Empty, Loaded } from "~/ui/States.tsx";
import { actions } from "./actions.ts";
import { Entry } from "./Entry.tsx";

const actionOptions = Object.entries(actions).map(([id, [name]]) => ({ id, name }));

export default function Audit() {
  const workspaces = useRead("workspace.list", {});
  if (useOversees()) return <Trail />;
  return (
    <ScrollingPage title="Audit">
      <Loaded query={workspaces}>
        {() => (
          <Empty icon={Lock} title="The audit is for owners and admins">
            Ask an owner of the workspace to export what you need.
          </Empty>
        )}
      </Loaded>
    </ScrollingPage>
  );
}

/** When a day, or one after it, begins where the reader is. */
function startOf(day: string | undefined, daysLater = 0): string | undefined {
  const date = new Date(`${day}T00:00`);
  return Number.isNaN(date.setDate(date.getDate() + daysLater)) ? undefined : date.toISOString();
}

function Trail() {
  const { get, any, clear } = useFilters();
  const params = {
    workspaceId: get("workspaceId"),
    sessionId: get("sessionId"),
    userId: get("userId"),
    action: get("action"),
    since: startOf(get("from")),
    until: startOf(get("to"), 1),
  };
  const query = useInfiniteQuery({
    queryKey: ["audit.list", params],
    gcTime: 0,
    initialPageParam: undefined as string | undefined,
    queryFn: ({ pageParam }) => client.call("audit.list", { ...params, before: pageParam }),
    getNextPageParam: (page) => page.before ?? undefined,
  });
  const entries = query.data?.pages.flatMap((page) => page.entries) ?? [];
  const empty = entries.length === 0 && (
    <Empty icon={ScrollText} title="No entries" action={any && <Button onClick={clear}>Clear the filters</Button>}>
      {any ? "Nothing matches these filters." : "Send a turn, and what it asks and runs is recorded here."}
    </Empty>
  );
  const tools = (
    <>
      <IconButton icon={RotateCw} label="Refresh" onClick={() => query.refetch()} />
      <Export params={params} />
    </>
  );
  return (
    <ScrollingPage title="Audit" actions={tools} wide>
      <FilterBar />
      <Paged query={query} empty={empty}>
        <ul aria-label="Entries" className="divide-y overflow-hidden rounded-lg border">
          {entries.map((entry) => (
            <Entry key={entry.id} entry={entry} />
          ))}
        </ul>
      </Paged>
    </ScrollingPage>
  );
}

function FilterBar() {
  const { get, set } = useFilters();
  const owned = useWorkspaces().filter(({ role }) => role === "owner");
  const day = (name: string, label: string) => (
    // biome-ignore lint/a11y/noLabelWithoutControl: Input is the control
    <label className="flex min-w-0 gap-x-1.5 text-faint max-sm:flex-1 max-sm:flex-col sm:items-center">
      {label}
      <Input
        type="date"
        className="text-ink max-sm:w-full"
        value={get(name) ?? ""}
        onChange={({ target }) => set(name, target.value)}
      />
    </label>
  );
  return (
    <div className="flex flex-wrap items-center gap-2">
      <Filter name="action" label="Action" unset="All actions" options={actionOptions} />
      <Filter name="userId" label="Person" unset="Everyone" options={useUsers()} />
      <Filter name="workspaceId" label="Workspace" unset="All workspaces" options={owned} />
      {get("sessionId") && (
        <Button aria-label="One session: show all" onClick={() => set("sessionId", "")}>
          One session
          <X />
        </Button>
      )}
      <div className="flex gap-2 max-sm:w-full lg:ml-auto">
        {day("from", "From")}
        {day("to", "To")}
      </div>
    </div>
  );
}

function Export({ params }: { params: Record<string, string | undefined> }) {
  const given = Object.entries(params).flatMap(([name, value]) => (value ? [[name, value]] : []));
  const url = (format: string) => `/api/v1/audit/export?${new URLSearchParams([["format", format], ...given])}`;
  const trigger = (
    <Button look="quiet">
      <Download />
      Export
    </Button>
  );
  return (
    <Menu trigger={trigger}>
      <MenuItem icon={FileSpreadsheet} download={url("csv")}>
        CSV, for a spreadsheet
      </MenuItem>
      <MenuItem icon={FileJson} download={url("jsonl")}>
        JSON Lines, exact
      </MenuItem>
    </Menu>
  );
}
