import type { ConnectionEntry, WorkspaceEntry } from "@keel/client";
import { useMutation } from "@tanstack/react-query";
import { Folder, GitBranch, Upload } from "lucide-react";
import { useRef, useState } from "react";
import { navigate } from "wouter/use-browser-location";
import { Composer, type Message } from "~/composer/Composer.tsx";
import { ModelPicker } from "~/composer/ModelPicker.tsx";
import { ModePicker } from "~/composer/ModePicker.tsx";
import { useConnections, useIsAdmin, useWorkspaces } from "~/data/account.ts";
import { modesUpTo } from "~/data/labels.ts";
import { useDefaultModel } from "~/data/models.ts";
import { sessionPath } from "~/data/paths.ts";
import { client, post } from "~/data/server.ts";
import { Page } from "~/shell/Page.tsx";
import { Button } from "~/ui/Button.tsx";
import { chip, Menu, MenuChoices } from "~/ui/Menu.tsx";
import { NewConnectionButton, NewWorkspaceButton } from "./AddButtons.tsx";
import { useChoice } from "./choice.ts";

const places = [
  { value: "folder", label: "Shared folder", hint: "Changes the workspace's own files, as other sessions may." },
  { value: "worktree", label: "Own worktree", hint: "Gets a copy of the repository and a branch to itself." },
];

export function NewSession({
  firstWorkspace,
  firstConnection,
}: {
  firstWorkspace: WorkspaceEntry;
  firstConnection: ConnectionEntry;
}) {
  const [last, choose] = useChoice();
  const admin = useIsAdmin();
  const workspaces = useWorkspaces().filter(({ role }) => role !== "viewer");
  const workspace = workspaces.find(({ id }) => id === last.workspaceId) ?? firstWorkspace;
  const connection = useConnections().find(({ id }) => id === last.connectionId) ?? firstConnection;
  const defaultModel = useDefaultModel(connection);
  const model = (connection.id === last.connectionId && last.model) || defaultModel;
  const choice = { connectionId: connection.id, model, effort: last.effort };
  const cap = workspace.settings.maxMode;
  const wanted = last.mode ?? "auto";
  const mode = cap && !modesUpTo(cap).includes(wanted) ? cap : wanted;
  const [worktrees, setWorktrees] = useState<Record<string, boolean>>({});
  const worktree = worktrees[workspace.id] ?? workspace.cloned ?? false;

  const start = async (message: Message) => {
    if (!model) throw new Error("Choose a model below, then send again.");
    const { id } = await client.call("session.create", { workspaceId: workspace.id, mode, worktree, ...choice });
    await client.call("turn.send", { sessionId: id, ...message }).catch(async (error) => {
      // The empty session is only clutter, and its removal must not hide why the message was refused.
      await client.call("session.delete", { sessionId: id }).catch(() => {});
      throw error;
    });
    // Working without a sandbox is chosen anew for each session.
    if (mode === "bypass") choose({ mode: undefined });
    navigate(sessionPath(id));
  };

  return (
    <Page title="New session" actions={<ImportButton workspaceId={workspace.id} connectionId={connection.id} />}>
      <div className="column my-auto max-w-2xl! pb-[12dvh]">
        <h2 className="mb-4 px-1 font-semibold text-xl">What should we work on?</h2>
        <Composer
          place="new"
          placeholder={`Describe a change to ${workspace.name}, or ask about it`}
          folder={{ workspaceId: workspace.id }}
          onSend={start}
        >
          <ModelPicker value={choice} onChange={choose} />
          <ModePicker value={mode} cap={cap} onChange={(mode) => choose({ mode })} />
        </Composer>
        <div className="mt-2 flex flex-wrap px-2">
          <Menu trigger={chip(Folder, "Workspace", workspace.name)}>
            <MenuChoices
              value={workspace.id}
              options={workspaces.map(({ id, name, path, cloned, remoteUrl }) => ({
                value: id,
                label: name,
                hint: cloned ? remoteUrl : path,
              }))}
              onChange={(workspaceId) => choose({ workspaceId })}
            />
          </Menu>
          <Menu trigger={chip(GitBranch, "Works in", worktree ? "Own worktree" : "Shared folder")}>
            <MenuChoices
              value={worktree ? "worktree" : "folder"}
              options={places}
              onChange={(place) => setWorktrees({ ...worktrees, [workspace.id]: place === "worktree" })}
            />
          </Menu>
          {admin && (
            <div className="flex sm:ml-auto">
              <NewWorkspaceButton look="quiet" />
              <NewConnectionButton look="quiet" />
            </div>
          )}
        </div>
      </div>
    </Page>
  );
}

function ImportButton({ workspaceId, connectionId }: { workspaceId: string; connectionId: string }) {
  const input = useRef<HTMLInputElement>(null);
  const upload = useMutation({
    mutationFn: async (file: File): Promise<{ id: string }> =>
      (await post(`/workspaces/${workspaceId}/import?connectionId=${connectionId}`, file, "application/jsonl")).json(),
    onSuccess: ({ id }) => navigate(sessionPath(id)),
  });
  return (
    <>
      <Button look="quiet" disabled={upload.isPending} onClick={() => input.current?.click()}>
        <Upload />
        Import
      </Button>
      <input
        ref={input}
        type="file"
        accept=".jsonl"
        hidden
        onChange={({ target }) => {
          if (target.files?.[0]) upload.mutate(target.files[0]);
          target.value = "";
        }}
      />
    </>
  );
}
