import type { Decision, Expansion, Lifetime, Prompt, Row } from "@keel/client";
import { ListChecks, ShieldAlert } from "lucide-react";
import { useState } from "react";
import { useInbox } from "~/data/inbox.ts";
import { entries, lifetimes, modes } from "~/data/labels.ts";
import { useAction } from "~/data/server.ts";
import { useRemembered, useScope } from "~/session/context.ts";
import { Visible } from "~/text/Visible.tsx";
import { CallInput } from "~/tools/CallInput.tsx";
import { argument, mcpTool } from "~/tools/call.ts";
import { Button } from "~/ui/Button.tsx";
import { Callout } from "~/ui/Callout.tsx";
import { Input, Select } from "~/ui/Form.tsx";
import { ExpansionEditor } from "./ExpansionEditor.tsx";
import { firstClick, PromptFrame } from "./PromptFrame.tsx";
import { QuestionCard } from "./QuestionCard.tsx";
import { Reach } from "./Reach.tsx";

interface Answer {
  lifetime?: Lifetime;
  expansion?: Expansion;
  note?: string;
}

function question({ kind, expansion, unconfined }: Prompt, row?: Row): string {
  if (kind === "boundary") {
    if (!expansion?.filesystem?.length) return "Allow access to the network?";
    return expansion.network?.length
      ? "Allow access to more files and the network?"
      : "Allow access beyond the sandbox?";
  }
  const mcp = mcpTool(row?.name);
  if (mcp) return `Use the tool “${mcp.tool}” of the MCP server “${mcp.server}”?`;
  if (row?.name === "Push") return "Push to the remote?";
  if (row?.name === "Bash") return unconfined ? "Run this command without a sandbox?" : "Run this command?";
  return row?.name === "Edit" || row?.name === "Write"
    ? "Change this file?"
    : `Allow this use of ${row?.name ?? "a tool"}?`;
}

/** Only a path with nothing to hide may be left to the justification, which is not shown exactly. */
const namesPlainly = ({ justification }: Prompt, path: string) =>
  /^[\w./-]+$/.test(path) && justification.endsWith(` ${path}`);

interface Props {
  prompt: Prompt;
  row?: Row;
}

/** A prompt that waits for a person: what is asked, why, and what it would open. */
export function PromptCard(props: Props) {
  return props.prompt.kind === "question" ? <QuestionCard prompt={props.prompt} /> : <Approval {...props} />;
}

function Approval({ prompt, row }: Props) {
  const { sessionId } = useScope();
  const [answer = {}, setAnswer] = useRemembered<Answer>(`answer:${sessionId}:${prompt.id}`);
  const path = row && argument(row, "path");
  const input = row ? (
    <CallInput row={row} />
  ) : (
    <Callout>The call is further up. Scroll to it before you answer.</Callout>
  );
  const controls = (
    <Controls prompt={prompt} answer={answer} onChange={(change) => setAnswer({ ...answer, ...change })} />
  );
  if (prompt.switchesTo) {
    const { label, hint } = modes[prompt.switchesTo];
    return (
      <PromptFrame prompt={prompt} icon={ListChecks} title="Carry out this plan?" calm controls={controls}>
        <div className="mt-1">{input}</div>
        <p className="text-soft">
          Approving switches the session to <strong className="font-medium text-ink">{label}</strong>. {hint}
        </p>
      </PromptFrame>
    );
  }
  return (
    <PromptFrame prompt={prompt} icon={ShieldAlert} title={question(prompt, row)} controls={controls}>
      {prompt.kind !== "boundary" && row?.name === "Bash" ? (
        !prompt.unconfined && <p className="text-soft">It would run in the sandbox, and opens nothing new.</p>
      ) : (
        <p className="whitespace-pre-wrap text-soft wrap-anywhere">
          <span className="text-faint">
            {row?.name === "request_sandbox_boundary" ? "The agent says: " : "The agent wants to: "}
          </span>
          <Visible as="output" text={prompt.justification} />
        </p>
      )}
      {prompt.unconfined && (
        <Callout tone="bad">
          It would run with all the rights of the server, and could reach its files, keys and network.
        </Callout>
      )}
      {prompt.kind === "boundary" ? (
        <div className="rounded-lg border bg-sunken px-3 py-2">
          <p className="mb-1 text-faint text-sm">Allowing lets it</p>
          {answer.expansion ? (
            <ExpansionEditor
              keepOne
              value={answer.expansion}
              onChange={(expansion) => setAnswer({ ...answer, expansion })}
            />
          ) : (
            <Reach expansion={prompt.expansion} />
          )}
        </div>
      ) : (
        <>
          {row?.input?.replace_all === true && <p className="font-medium">Every match in the file is replaced.</p>}
          {row?.input?.run_in_background === true && <p className="font-medium">It keeps running in the background.</p>}
          {path && !namesPlainly(prompt, path) && (
            <code className="text-sm wrap-anywhere">
              <Visible text={path} />
            </code>
          )}
          {row?.name !== "Push" && input}
        </>
      )}
    </PromptFrame>
  );
}

interface ControlsProps {
  prompt: Prompt;
  answer: Answer;
  onChange(change: Answer): void;
}

function Controls({ prompt, answer, onChange }: ControlsProps) {
  const { sessionId, workspace } = useScope();
  // The inbox holds the server's judgement. Past its loaded pages, the server's refusal has to say it.
  const canAllow = useInbox().items?.find((item) => item.prompt.id === prompt.id)?.canAllow ?? true;
  // A note that scrolls back into view must not take the focus.
  const [asked, setAsked] = useState(false);
  // Errors are toasts, since the card is gone if someone else answered first.
  const send = useAction("prompt.answer");
  const { lifetime = "session", expansion, note } = answer;
  const boundary = prompt.kind === "boundary";
  if (boundary && workspace?.role === "member") {
    return <p className="text-soft">An approver of this workspace must answer. Send them the link.</p>;
  }
  const decide = (decision: Decision) =>
    firstClick(() => {
      const grant = boundary && decision === "allow" ? { lifetime, expansion } : {};
      send.mutate({ sessionId, promptId: prompt.id, decision, note: note?.trim(), ...grant });
    });
  const busy = send.isPending || send.isSuccess;
  return (
    <>
      {!canAllow && <p className="text-soft">You can deny this, but someone else must allow it. Send them the link.</p>}
      {note !== undefined && (
        <Input
          aria-label="Note to the agent"
          autoFocus={asked}
          placeholder="Tell the agent why, or what to do instead"
          value={note}
          onChange={({ target }) => onChange({ note: target.value })}
        />
      )}
      <div className="flex flex-wrap items-center gap-x-1 gap-y-2">
        <Button
          look="quiet"
          className="-ml-2"
          aria-pressed={note !== undefined}
          onClick={() => {
            setAsked(true);
            onChange({ note: note === undefined ? "" : undefined });
          }}
        >
          Add a note
        </Button>
        {boundary && (
          <Button
            look="quiet"
            aria-pressed={Boolean(expansion)}
            onClick={() => onChange({ expansion: expansion ? undefined : prompt.expansion })}
          >
            Narrow it
          </Button>
        )}
        <div className="ml-auto flex items-center gap-2 max-sm:w-full max-sm:*:flex-auto">
          <Button disabled={busy} onClick={decide("deny")}>
            {prompt.switchesTo ? "Keep planning" : "Deny"}
          </Button>
          <Button look="primary" disabled={busy || !(canAllow || expansion)} onClick={decide("allow")}>
            {prompt.switchesTo ? "Approve" : "Allow"}
          </Button>
          {boundary && (
            <Select
              aria-label="How long"
              className="field-sizing-content pointer-fine:min-h-7!"
              value={lifetime}
              onChange={({ target }) => onChange({ lifetime: target.value as Lifetime })}
            >
              {entries(lifetimes)
                .filter(([value]) => value !== "workspace" || workspace?.role === "owner")
                .map(([value, label]) => (
                  <option key={value} value={value}>
                    {label}
                  </option>
                ))}
            </Select>
          )}
        </div>
      </div>
    </>
  );
}
