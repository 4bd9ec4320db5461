import type { Diagnostic, View } from "@keel/client";
import type { ReactNode } from "react";
import { Link } from "wouter";
import { sessionPath } from "~/data/paths.ts";
import { useAction } from "~/data/server.ts";
import { Button, buttonStyle } from "~/ui/Button.tsx";
import { Callout } from "~/ui/Callout.tsx";
import { useScope } from "./context.ts";
import { useOpenDialog } from "./dialog-request.ts";
import { Queue } from "./Queue.tsx";
import { Rescue } from "./Rescue.tsx";
import { SessionComposer } from "./SessionComposer.tsx";
import { Tasks } from "./Tasks.tsx";

const announcements = {
  idle: "The agent is idle.",
  running: "The agent is working.",
  waiting_for_user: "The agent needs your answer.",
};

/** What stays below the transcript: the state of the work, and the way to take part in it. */
export function Dock({ view, damage, children }: { view: View; damage?: Diagnostic; children: ReactNode }) {
  const { workspace, watching, readOnly, rewindable } = useScope();
  const open = useOpenDialog();
  const { session } = view;
  const rewindId = view.turns.at(-1)?.rewindId;
  return (
    // The same gutter as the transcript keeps the two columns in line.
    <div className="shrink-0 overflow-hidden [scrollbar-gutter:stable_both-edges]">
      <div className="column flex flex-col gap-2 pb-3 sm:pb-4">
        <p role="status" className="sr-only">
          {announcements[session.status]}
        </p>
        {children}
        {damage && <Rescue damage={damage} />}
        {rewindId && rewindable && (
          <Callout action={<Button onClick={() => open({ type: "undoRewind", rewindId })}>Undo the rewind</Button>}>
            The files were rewound. That can be undone until the next turn.
          </Callout>
        )}
        {view.tasks.length > 0 && <Tasks tasks={view.tasks} working={session.status === "running"} />}
        {view.queue.length > 0 && <Queue queue={view.queue} idle={session.status === "idle"} />}
        {session.archived && !readOnly && !session.parent && <Archived />}
        {watching && (
          <Callout>
            You can follow this session.{" "}
            {workspace?.role === "viewer"
              ? "To take part, ask an owner of the workspace."
              : "In Bypass mode only admins take part, so ask one to change the mode."}
          </Callout>
        )}
        {session.parent ? (
          <Callout
            action={
              <Link className={buttonStyle()} href={sessionPath(session.parent.sessionId)}>
                Open its parent
              </Link>
            }
          >
            This is a subagent's session. It takes its work from another.
          </Callout>
        ) : (
          !readOnly && <SessionComposer view={view} />
        )}
      </div>
    </div>
  );
}

function Archived() {
  const { sessionId } = useScope();
  const update = useAction("session.update");
  return (
    <Callout action={<Button onClick={() => update.mutate({ sessionId, archived: false })}>Unarchive</Button>}>
      This session is archived.
    </Callout>
  );
}
