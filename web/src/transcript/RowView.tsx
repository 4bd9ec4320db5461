import type { Live, Row, Turn } from "@keel/client";
import { BookOpen, Brain } from "lucide-react";
import { memo, useEffect } from "react";
import { useScope } from "~/session/context.ts";
import { Markdown } from "~/text/Markdown.tsx";
import { Visible } from "~/text/Visible.tsx";
import { describe } from "~/tools/kinds.ts";
import { Plain } from "~/tools/Output.tsx";
import { ToolCard } from "~/tools/ToolCard.tsx";
import { Callout } from "~/ui/Callout.tsx";
import { EraseButton, ErasedMark } from "./Erasure.tsx";
import { Fold } from "./Fold.tsx";
import { UserMessage } from "./UserMessage.tsx";

const notices: Record<string, string> = {
  cut_off: "The answer was cut off",
  refused: "The model refused",
  job_ended: "A background command ended",
  mcp: "MCP server",
  rewound: "Rewound",
  set_up_failed: "The set-up command failed",
};

interface Props {
  row?: Row;
  live?: Live;
  turn?: Turn;
  /** Set on a message that joined a run under way. */
  joined?: boolean;
}

/** Shows a final row, a live entry, or a running tool's row with its live output. */
export const RowView = memo((props: Props) => {
  const { row, turn } = props;
  const { erasing } = useScope();
  return (
    <div className="flex gap-2">
      <div className="min-w-0 flex-1">
        <Content {...props} />
      </div>
      {erasing && (
        <div
          className={
            row?.kind === "user" || row?.kind === "assistant"
              ? "w-7 pt-2 pointer-coarse:w-9"
              : "w-7 py-px pointer-coarse:w-9"
          }
        >
          {row && <EraseButton row={row} authorId={row.userId ?? turn?.userId} />}
        </div>
      )}
    </div>
  );
});

function Content({ row, live, turn, joined }: Props) {
  if (row?.erased && row.kind !== "user") {
    return (
      <div className="py-1">
        <ErasedMark>{row.kind === "tool" ? `${describe(row).label}: erased` : "Erased"}</ErasedMark>
      </div>
    );
  }
  const { kind, text } = row ?? (live as Live);
  const id = row?.id ?? live?.rowId ?? "";
  const streaming = !row;
  if (kind === "assistant") {
    return (
      <div className="py-2" data-row="assistant" aria-busy={streaming}>
        <Answer id={id} text={text} seq={row?.seq} />
        {row?.interrupted && <p className="mt-1 text-faint text-sm italic">Interrupted here</p>}
      </div>
    );
  }
  if (kind === "thinking") {
    return (
      <Fold id={id} icon={Brain} label={streaming ? "Thinking…" : "Thought"}>
        <div className="border-l-2 py-0.5 pl-3 text-soft">
          {text ? <Markdown text={text} /> : "The provider keeps this reasoning hidden."}
        </div>
      </Fold>
    );
  }
  if (!row) return null;
  if (kind === "user") return <UserMessage row={row} turn={turn} joined={joined} />;
  if (kind === "tool") return <ToolCard row={row} liveOutput={live?.text} />;
  // The end of the turn says the same, and what to do about it.
  if (row.notice === "cut_off" && turn?.failureClass === "output_limit") return null;
  if (row.notice === "instructions") {
    return (
      <Fold id={row.id} icon={BookOpen} label="Project instructions">
        <Plain output={text} />
      </Fold>
    );
  }
  return (
    <div className="py-1.5">
      {kind === "notice" ? (
        <Callout
          tone={row.notice === "job_ended" || row.notice === "rewound" ? "info" : "warn"}
          title={notices[row.notice ?? ""]}
        >
          <Visible as="output" text={text} />
        </Callout>
      ) : (
        <Callout tone="bad" title={`Event ${row.seq} cannot be read`}>
          {text || "It is damaged, or a newer version of Keel wrote it."}
        </Callout>
      )}
    </div>
  );
}

/** An answer that came while the page was open is arriving when it first shows, even if it came whole. */
function Answer({ id, text, seq = Infinity }: { id: string; text: string; seq?: number }) {
  const { memory, openedAt = Infinity } = useScope();
  const key = `shown:${id}`;
  useEffect(() => void memory.set(key, true), [memory, key]);
  return <Markdown text={text} arriving={seq > openedAt && !memory.has(key)} />;
}
