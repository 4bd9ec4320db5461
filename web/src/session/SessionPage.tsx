import { MessageSquareOff, MessageSquareText } from "lucide-react";
import { useMemo, useState } from "react";
import { Link } from "wouter";
import { useMe, useWorkspace } from "~/data/account.ts";
import { PanelButtons, SidePanel } from "~/panels/SidePanel.tsx";
import { SessionMenu } from "~/shell/deferred.tsx";
import { Page } from "~/shell/Page.tsx";
import { type Target, Transcript } from "~/transcript/Transcript.tsx";
import { Button, buttonStyle } from "~/ui/Button.tsx";
import { Callout, Problem } from "~/ui/Callout.tsx";
import { onDemand } from "~/ui/onDemand.tsx";
import { Empty, Loading } from "~/ui/States.tsx";
import { SessionContext } from "./context.ts";
import { Dock } from "./Dock.tsx";
import { type DialogRequest, OpenDialog } from "./dialog-request.ts";
import { Presence } from "./Presence.tsx";
import { useSession } from "./useSession.ts";

const SessionDialog = onDemand(() => import("./SessionDialog.tsx"), null);

export function SessionPage({ sessionId, target }: { sessionId: string; target?: Target }) {
  const { view, live, retry, present, error, store, damage } = useSession(sessionId);
  const workspace = useWorkspace(view?.session.workspaceId ?? "");
  const [memory] = useState(() => new Map<string, unknown>());
  const [dialog, setDialog] = useState<DialogRequest>();
  const [erasing, setErasing] = useState(false);
  const [openedAt, setOpenedAt] = useState<number>();
  if (view && openedAt === undefined) setOpenedAt(view.seq);
  const me = useMe()?.user;
  const watching = workspace?.role === "viewer" || (view?.session.mode === "bypass" && me?.admin === false);
  const readOnly = watching || damage !== undefined;
  const delegated = Boolean(view?.session.parent);
  const inCharge = me?.id === view?.session.createdBy || workspace?.role === "owner";
  const rewindable = inCharge && !readOnly && !delegated && view?.session.status === "idle";
  const scope = useMemo(
    () => ({ sessionId, workspace, watching, readOnly, delegated, rewindable, erasing, openedAt, memory }),
    [sessionId, workspace, watching, readOnly, delegated, rewindable, erasing, openedAt, memory],
  );

  if (error && (!view || error.code === "not_found" || error.code === "forbidden")) {
    return <Unavailable error={error} retry={store.refresh} />;
  }
  if (!view) {
    return (
      <Page title="Session">
        <Loading />
      </Page>
    );
  }
  const { session } = view;
  const actions = (
    <>
      <Presence userIds={present} />
      <PanelButtons />
      <SessionMenu session={session} onErase={() => setErasing(true)} />
    </>
  );
  return (
    <SessionContext value={scope}>
      <OpenDialog value={setDialog}>
        <Page title={session.title || "New session"} within={workspace?.name} actions={actions}>
          {view.turns.length === 0 && view.rows.length === 0 ? (
            <Empty icon={MessageSquareText} title="No messages yet">
              Describe a change below, or ask about the code.
            </Empty>
          ) : (
            <Transcript view={view} live={live} retry={retry} target={target} loadOlder={store.loadOlder} />
          )}
          <Dock view={view} damage={damage}>
            <Problem error={error} retry={store.refresh} />
            {erasing && (
              <Callout tone="warn" action={<Button onClick={() => setErasing(false)}>Done</Button>}>
                Pick the message or the tool call to erase.
              </Callout>
            )}
          </Dock>
        </Page>
        <SidePanel view={view} />
        {dialog && <SessionDialog request={dialog} view={view} onClose={() => setDialog(undefined)} />}
      </OpenDialog>
    </SessionContext>
  );
}

function Unavailable({ error, retry }: { error: Error; retry(): void }) {
  const actions = (
    <>
      <Button onClick={retry}>Try again</Button>
      <Link href="/" className={buttonStyle("primary")}>
        New session
      </Link>
    </>
  );
  return (
    <Page title="Session">
      <Empty icon={MessageSquareOff} title="This session cannot be opened" action={actions}>
        {error.message}
      </Empty>
    </Page>
  );
}
