import type { Retry, Row, Turn, Usage } from "@keel/client";
import { Activity, FileDiff, GitBranch, Link2, Play, RefreshCw, Undo2 } from "lucide-react";
import { memo, useEffect, useState } from "react";
import { useNames } from "~/data/account.ts";
import { between, cost, count, duration, plural, words } from "~/data/format.ts";
import { turnPath } from "~/data/paths.ts";
import { useAction } from "~/data/server.ts";
import { usePanel, useScope } from "~/session/context.ts";
import { useOpenDialog } from "~/session/dialog-request.ts";
import { useBranch } from "~/session/useBranch.ts";
import { DiffStat } from "~/tools/Diff.tsx";
import { Button, CopyButton, IconButton } from "~/ui/Button.tsx";
import { Callout } from "~/ui/Callout.tsx";
import { useNow } from "~/ui/hooks.ts";
import { Spinner } from "~/ui/States.tsx";

const failures: Record<string, string> = {
  auth: "The provider refused the key",
  provider_billing: "The provider's account is out of credit",
  rate_limit: "The provider's rate limit was reached",
  context_overflow: "The conversation no longer fits the model",
  provider_unavailable: "The provider is unavailable",
  timeout: "The model stopped answering",
  network: "The provider cannot be reached",
  invalid_request: "The provider refused the request",
  output_limit: "The turn ended at the model's output limit",
  refusal: "The turn ended on a refusal",
  step_limit: "The turn reached its step limit",
  tool_loop: "The agent kept repeating a call that fails",
  backend_unavailable: "The model could not be set up",
  access_lost: "Its sender no longer has access",
  budget_exceeded: "This month's budget is used up",
  parent_gone: "The turn that started this subagent has ended",
  app_restarted: "Keel restarted during this turn",
};

const failureTitle = (failureClass: string) =>
  failures[failureClass] ?? `The turn failed: ${words(failureClass).toLowerCase()}`;

interface Props {
  turn: Turn;
  rows: Row[];
  /** Only the latest turn can resume. */
  latest: boolean;
  /** Set while the worktree's set-up command runs. */
  settingUp: boolean;
  retry?: Retry;
}

/** Closes a turn with its progress, or with how it ended and what can be done with it. */
export const TurnEnd = memo(({ turn, rows, latest, settingUp, retry }: Props) => {
  if (turn.status === "waiting_for_user") return <div className="h-2" />;
  if (turn.status === "running") {
    return (
      <div className="py-2">
        {retry ? (
          <Retrying key={retry.attempt} retry={retry} />
        ) : (
          <Working turn={turn} label={settingUp ? "Setting up the worktree" : "Working"} />
        )}
      </div>
    );
  }
  return (
    <div className="flex flex-col gap-1.5 pb-4" data-turn={turn.status}>
      {turn.status !== "completed" && <Unfinished turn={turn} resumable={latest && !turn.rewindId} />}
      <Changed turn={turn} />
      <div className="-ml-1.5 flex flex-wrap items-center">
        <Actions turn={turn} rows={rows} />
        <p className="ml-auto pl-1.5 text-faint text-sm tabular-nums" title={breakdown(turn.usage)}>
          {summary(turn)}
        </p>
      </div>
    </div>
  );
});

function Changed({ turn: { id, changes } }: { turn: Turn }) {
  const { show } = usePanel();
  if (!changes?.files && !changes?.problem) return null;
  return (
    <Button className="mt-1 self-start font-normal!" onClick={() => show("changes", id)}>
      <FileDiff className="text-faint" />
      {plural(changes.files, "file")} changed
      <span className="text-sm">
        <DiffStat {...changes} />
      </span>
      {changes.problem && <span className="text-warn">or more</span>}
    </Button>
  );
}

function summary({ model, startedAt, endedAt, usage }: Turn): string {
  const tokens =
    usage.inputTokens + usage.outputTokens > 0 && `${count(usage.inputTokens)} in, ${count(usage.outputTokens)} out`;
  return [model, endedAt && duration(between(startedAt, endedAt)), tokens, cost(usage)].filter(Boolean).join(" · ");
}

const breakdown = (usage: Usage) =>
  `Input: ${usage.inputTokens} tokens (${usage.cachedTokens ?? 0} read from the cache, ${usage.cacheWriteTokens ?? 0} written to it)\n` +
  `Output: ${usage.outputTokens} tokens (${usage.reasoningTokens ?? 0} of reasoning)`;

function Working({ turn, label }: { turn: Turn; label: string }) {
  // A font that came in the middle of the answer would have all of it laid out again.
  useEffect(() => void document.fonts.load("1em JetBrains Mono").catch(() => {}), []);
  const seconds = Math.floor((useNow(1000) - Date.parse(turn.startedAt)) / 1000);
  return (
    <p className="flex items-center gap-2 text-faint tabular-nums">
      <Spinner className="text-accent" />
      {label}{" "}
      {seconds > 1 && <span className="text-sm">{seconds < 60 ? `${seconds} s` : duration(seconds * 1000)}</span>}
    </p>
  );
}

function Retrying({ retry }: { retry: Retry }) {
  const [due] = useState(() => Date.now() + retry.waitMs);
  const seconds = Math.ceil((due - useNow(500)) / 1000);
  return (
    <Callout
      tone="warn"
      title={`${failureTitle(retry.failureClass)}. Trying again ${seconds > 0 ? `in ${seconds} s` : "now"}.`}
    >
      {retry.message}
    </Callout>
  );
}

function Unfinished({ turn, resumable }: { turn: Turn; resumable: boolean }) {
  const { sessionId, readOnly, delegated } = useScope();
  const nameOf = useNames();
  const resume = useAction("turn.resume");
  const action = resumable && !readOnly && !delegated && (
    <Button disabled={resume.isPending} onClick={() => resume.mutate({ sessionId, turnId: turn.id })}>
      <Play />
      Resume
    </Button>
  );
  return (
    <div className="pt-1.5">
      {turn.status === "aborted" ? (
        <Callout action={action}>{turn.abortedBy ? `Stopped by ${nameOf(turn.abortedBy)}.` : "Stopped."}</Callout>
      ) : (
        <Callout tone="bad" title={failureTitle(turn.failureClass)} action={action}>
          {turn.failureMessage ?? "What it did so far is kept. Resume to go on from there."}
        </Callout>
      )}
    </div>
  );
}

function Actions({ turn, rows }: { turn: Turn; rows: Row[] }) {
  const { sessionId, readOnly, delegated, rewindable } = useScope();
  const open = useOpenDialog();
  const { show } = usePanel();
  const regenerate = useBranch("session.regenerate");
  const branch = useBranch("session.branch");
  const here = { sessionId, turnId: turn.id };
  const answer = rows.flatMap((row) => (row.kind === "assistant" ? [row.text] : [])).join("\n\n");
  return (
    <>
      {answer && <CopyButton text={answer} label="Copy the answer" />}
      {!readOnly && !delegated && (
        <IconButton
          icon={RefreshCw}
          label="Regenerate"
          disabled={regenerate.isPending}
          onClick={() => regenerate.mutate(here)}
        />
      )}
      {!readOnly && (
        <IconButton
          icon={GitBranch}
          label="Branch from here"
          disabled={branch.isPending}
          onClick={() => branch.mutate({ ...here, at: "after" })}
        />
      )}
      {rewindable && (
        <IconButton
          icon={Undo2}
          label="Rewind to before this turn"
          onClick={() => open({ type: "rewind", turnId: turn.id })}
        />
      )}
      <CopyButton icon={Link2} text={location.origin + turnPath(sessionId, turn.id)} label="Copy a link to this turn" />
      <IconButton icon={Activity} label="Inspect the run" onClick={() => show("runs", turn.runId)} />
    </>
  );
}
