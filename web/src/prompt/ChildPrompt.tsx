import type { PromptRef } from "@keel/client";
import { useMemo } from "react";
import { Link } from "wouter";
import { promptPath } from "~/data/paths.ts";
import { SessionContext, useScope } from "~/session/context.ts";
import { useChildSession } from "~/session/useSession.ts";
import { Problem } from "~/ui/Callout.tsx";
import { PromptCard } from "./PromptCard.tsx";

/** A prompt that a subagent waits on, shown in the session that it works for. */
export function ChildPrompt({ of: { sessionId, promptId } }: { of: PromptRef }) {
  const outer = useScope();
  const scope = useMemo(() => ({ ...outer, sessionId }), [outer, sessionId]);
  const { view, error } = useChildSession(sessionId);
  const prompt = view?.prompts.find(({ id, status }) => id === promptId && status === "pending");
  if (!view || !prompt) return <Problem error={error} />;
  return (
    <SessionContext value={scope}>
      <p className="-mb-1 truncate pt-1 text-faint text-sm">
        From the subagent{" "}
        <Link className="link" href={promptPath(sessionId, promptId)}>
          {view.session.title || "without a title"}
        </Link>
      </p>
      <PromptCard prompt={prompt} row={view.rows.find(({ id }) => id === prompt.rowId)} />
    </SessionContext>
  );
}
