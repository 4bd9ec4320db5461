import type { View } from "@keel/client";
import { Square } from "lucide-react";
import { Composer } from "~/composer/Composer.tsx";
import { useWorkspace } from "~/data/account.ts";
import { client, useAction } from "~/data/server.ts";
import { ContextMeter, ModelPicker, ModePicker } from "~/shell/deferred.tsx";
import { Button } from "~/ui/Button.tsx";

const placeholders = {
  idle: "Reply, or ask for the next change",
  running: "Steer the agent, or queue a message",
  waiting_for_user: "Answer above, or queue a message",
};

export function SessionComposer({ view: { session, context, turns } }: { view: View }) {
  const sessionId = session.id;
  const cap = useWorkspace(session.workspaceId)?.settings.maxMode;
  const update = useAction("session.update");
  const stop = useAction("turn.stop");
  const busy = session.status !== "idle";
  const stopButton = busy && (
    <Button
      disabled={stop.isPending}
      onClick={() => stop.mutate({ sessionId, turnId: turns.at(-1)?.id, source: "renderer.stop_button" })}
    >
      <Square className="size-2.5! fill-current" />
      <span className="max-sm:sr-only">Stop</span>
    </Button>
  );
  return (
    <Composer
      place={sessionId}
      placeholder={turns.length === 0 ? "Describe a change, or ask a question" : placeholders[session.status]}
      folder={{ sessionId }}
      busy={busy}
      actions={
        <>
          <ContextMeter context={context} idle={!busy} />
          {stopButton}
        </>
      }
      repeatable
      onSend={(message) => client.call("turn.send", { sessionId, ...message })}
    >
      <ModelPicker value={session} onChange={(choice) => update.mutate({ sessionId, ...choice })} />
      <ModePicker value={session.mode} cap={cap} onChange={(mode) => update.mutate({ sessionId, mode })} />
    </Composer>
  );
}
