import { KeelError, type RewindScope, type Rewind as Rewound, type View } from "@keel/client";
import { type ReactNode, useState } from "react";
import { navigate } from "wouter/use-browser-location";
import { seedDraft } from "~/composer/draft.ts";
import { useMe } from "~/data/account.ts";
import { plural } from "~/data/format.ts";
import { entries } from "~/data/labels.ts";
import { sessionPath } from "~/data/paths.ts";
import { useAction } from "~/data/server.ts";
import { Plain } from "~/tools/Output.tsx";
import { Button } from "~/ui/Button.tsx";
import { Callout } from "~/ui/Callout.tsx";
import { Choice } from "~/ui/Choice.tsx";
import { Dialog } from "~/ui/Dialog.tsx";
import { Form } from "~/ui/Form.tsx";
import { notify } from "~/ui/toast.ts";
import { useScope } from "./context.ts";

const scopes: Record<RewindScope, { label: string; hint: string }> = {
  both: { label: "Files and conversation", hint: "Puts the files back, and goes on in a new session." },
  files: { label: "Files only", hint: "Puts the files back. The conversation stays, and the agent is told." },
  conversation: { label: "Conversation only", hint: "Goes on in a new session. The files stay as they are." },
};

function report({ files, tooLarge = [] }: Rewound) {
  const left = tooLarge.length > 0 ? ` Left as they are, being over 16 MiB: ${tooLarge.join(", ")}.` : "";
  notify((files > 0 ? `Put back ${plural(files, "file")}.` : "No file was changed.") + left);
}

export function Rewind({ view, turnId, onClose }: { view: View; turnId: string; onClose(): void }) {
  const { sessionId } = useScope();
  const me = useMe();
  const [scope, setScope] = useState<RewindScope>("both");
  const message = view.rows.find((row) => row.turnId === turnId && row.kind === "user");
  const later = view.turns.length - 1 - view.turns.findIndex(({ id }) => id === turnId);
  const rewind = useAction("session.rewind", {
    inline: true,
    onSuccess: (done) => {
      report(done);
      onClose();
      if (!done.branchId) return;
      if (me && message && !message.erased) seedDraft(me.user.id, done.branchId, message.text);
      navigate(sessionPath(done.branchId));
    },
  });
  return (
    <Dialog
      title="Rewind to before this turn?"
      description={`This takes back the turn${later > 0 ? ` and the ${plural(later, "turn")} after it` : ""}. This session stays whole, and the rewind of its files can be undone here until its next turn.`}
      onClose={onClose}
    >
      <RevertForm
        verb="Rewind"
        action={rewind}
        onSubmit={(keep) => rewind.mutate({ sessionId, turnId, scope, keep })}
        onClose={onClose}
      >
        <div role="radiogroup" aria-label="What to rewind" className="flex flex-col gap-1.5">
          {entries(scopes).map(([value, text]) => (
            <Choice
              key={value}
              name="scope"
              {...text}
              checked={scope === value}
              onChange={() => {
                setScope(value);
                rewind.reset();
              }}
            />
          ))}
        </div>
      </RevertForm>
    </Dialog>
  );
}

export function UndoRewind({ rewindId, onClose }: { rewindId: string; onClose(): void }) {
  const { sessionId } = useScope();
  const undo = useAction("session.undoRewind", {
    inline: true,
    onSuccess: (done) => {
      report(done);
      onClose();
    },
  });
  return (
    <Dialog title="Undo the rewind?" description="The files become as they were just before it." onClose={onClose}>
      <RevertForm
        verb="Undo"
        action={undo}
        onSubmit={(keep) => undo.mutate({ sessionId, rewindId, keep })}
        onClose={onClose}
      />
    </Dialog>
  );
}

interface RevertProps {
  verb: string;
  action: { isPending: boolean; error: Error | null; variables?: { keep?: string[] } };
  onSubmit(keep: string[]): void;
  onClose(): void;
  children?: ReactNode;
}

/** After a conflict, it names the files and offers to go on without them. */
function RevertForm({ verb, action, onSubmit, onClose, children }: RevertProps) {
  const conflicts = action.error instanceof KeelError && (action.error.data.paths as string[] | undefined);
  const keep = conflicts ? [...(action.variables?.keep ?? []), ...conflicts] : [];
  return (
    <Form
      submit={conflicts ? `Keep these, ${verb.toLowerCase()} the rest` : verb}
      action={conflicts ? { isPending: false, error: null } : action}
      buttons={<Button onClick={onClose}>Cancel</Button>}
      onSubmit={() => onSubmit(keep)}
    >
      {children}
      {conflicts && (
        <>
          <Callout tone="warn" title="Nothing was changed">
            Someone else's work would be lost in {plural(keep.length, "file")}.
          </Callout>
          <Plain output={keep.join("\n")} />
        </>
      )}
    </Form>
  );
}
