import type { Live, Retry, Session, View } from "@keel/client";
import { useMutation } from "@tanstack/react-query";
import clsx from "clsx";
import { ArrowDown } from "lucide-react";
import { useEffect, useEffectEvent, useLayoutEffect, useMemo, useRef } from "react";
import { Virtualizer, type VirtualizerHandle } from "virtua";
import { Link } from "wouter";
import { useMe } from "~/data/account.ts";
import { moment } from "~/data/format.ts";
import { sessionPath } from "~/data/paths.ts";
import { ChildPrompt } from "~/prompt/ChildPrompt.tsx";
import { PromptCard } from "~/prompt/PromptCard.tsx";
import { SettledPrompt } from "~/prompt/SettledPrompt.tsx";
import { Button, IconButton } from "~/ui/Button.tsx";
import { Scroller } from "~/ui/Scroller.tsx";
import { notify } from "~/ui/toast.ts";
import { useFollow } from "~/ui/useFollow.ts";
import { type Item, layOut, withLive } from "./items.ts";
import { RowView } from "./RowView.tsx";
import { TurnEnd } from "./TurnEnd.tsx";

/** The turn or prompt that a URL points at. */
export interface Target {
  kind: string;
  id: string;
}

interface Props {
  view: View;
  live: Live[];
  retry?: Retry;
  target?: Target;
  loadOlder(limit?: number): Promise<void>;
}

const headPx = 48;
const preloadPx = 400;
/** Pages are this large on the way to what a link points at. */
const seekTurns = 1000;

export function Transcript({ view, live, retry, target, loadOlder }: Props) {
  const box = useRef<HTMLDivElement>(null);
  const content = useRef<HTMLDivElement>(null);
  const list = useRef<VirtualizerHandle>(null);
  const [atEnd, follow] = useFollow(box, content);
  const older = useMutation({ mutationFn: loadOlder });
  const committed = useMemo(() => layOut(view), [view]);
  const items = useMemo(() => withLive(committed, live), [committed, live]);
  const turns = useMemo(() => new Map(view.turns.map((turn) => [turn.id, turn])), [view.turns]);
  const latest = view.turns.at(-1);
  const me = useMe();
  const prepended = useChanged(view.before);

  // An answer that grows faster than it is measured drops out of the window, and would be built again whole.
  const latestAnswer = items.findLastIndex(
    (item) => item.type === "row" && (item.row ?? item.live)?.kind === "assistant",
  );

  const targetIndex = target ? items.findIndex((item) => isTarget(item, target)) : -1;
  const seekTarget = useEffectEvent(() => {
    if (targetIndex >= 0) {
      follow(false);
      list.current?.scrollToIndex(targetIndex, { offset: -headPx });
    } else if (view.before) older.mutate(seekTurns);
    else notify("What the link points at is not in this session.");
  });
  const seeking = target && `${target.id} ${targetIndex >= 0 || view.before}`;
  useEffect(() => void (seeking && seekTarget()), [seeking]);

  // Going to a link stopped the following. Whoever answers the prompt there wants to see what comes of it.
  const linked = items[targetIndex];
  const waits = linked?.type === "prompt" && linked.prompt.status === "pending";
  const answered = useChanged(waits) && linked?.type === "prompt" && !waits && atEnd;
  useEffect(() => void (answered && follow(true)), [answered, follow]);

  // A turn that the queue begins by itself must not pull the page away from what is being read.
  const queued = useRef(new Set<string>());
  useEffect(() => {
    for (const { id } of view.queue) queued.current.add(id);
  }, [view.queue]);
  const sent = useChanged(latest?.id) && latest?.userId === me?.user.id && !queued.current.has(latest?.id ?? "");
  useEffect(() => void (sent && follow(true)), [sent, follow]);

  const preloadNearTop = (offset: number) => {
    if (offset < preloadPx && !atEnd && view.before && !older.isPending && !older.isError) older.mutate(undefined);
  };
  const render = (item: Item) => {
    if (item.type === "row")
      return <RowView row={item.row} live={item.live} joined={item.joined} turn={turns.get(item.turnId)} />;
    if (item.type === "summary") return <SummaryMark />;
    if (item.type === "end") {
      const isLatest = item.turn === latest;
      return (
        <TurnEnd
          turn={item.turn}
          rows={item.rows}
          latest={isLatest}
          settingUp={isLatest && view.session.worktree?.setUp === "pending"}
          retry={isLatest ? retry : undefined}
        />
      );
    }
    if (item.type === "childPrompt") return <ChildPrompt of={item.of} />;
    if (item.prompt.status !== "pending") return <SettledPrompt prompt={item.prompt} row={item.row} />;
    return <PromptCard prompt={item.prompt} row={item.row} />;
  };

  return (
    <div className="relative min-h-0 flex-1">
      <Scroller
        ref={box}
        role="region"
        aria-label="Transcript"
        className="h-full [overflow-anchor:none] [scrollbar-gutter:stable_both-edges]"
      >
        <div ref={content} className="pb-4">
          <div className="flex items-center justify-center text-faint text-sm" style={{ height: headPx }}>
            {view.before ? (
              <Button look="quiet" disabled={older.isPending} onClick={() => older.mutate(undefined)}>
                Show earlier turns
              </Button>
            ) : (
              <Beginning session={view.session} />
            )}
          </div>
          <Virtualizer
            ref={list}
            scrollRef={box}
            data={items}
            shift={prepended}
            startMargin={headPx}
            keepMounted={latestAnswer < 0 ? [] : [latestAnswer]}
            bufferSize={800}
            onScroll={preloadNearTop}
          >
            {(item, index) => (
              <div
                key={item.key}
                // The list turns pointer events off while it scrolls, which would restyle every word in it.
                className={clsx(
                  "column pointer-events-auto",
                  index === targetIndex && "shadow-[inset_2px_0_var(--color-accent)]",
                )}
              >
                {render(item)}
              </div>
            )}
          </Virtualizer>
        </div>
      </Scroller>
      {!atEnd && (
        <IconButton
          icon={ArrowDown}
          look="plain"
          label="Jump to the end"
          onClick={() => follow(true)}
          className="absolute bottom-3 left-1/2 -translate-x-1/2 rounded-full!"
        />
      )}
    </div>
  );
}

const isTarget = (item: Item, { kind, id }: Target) =>
  kind === "prompts" ? item.key === `prompt:${id}` : item.turnId === id;

/** True during the one render in which the value changed. */
function useChanged(value: unknown): boolean {
  const previous = useRef(value);
  useLayoutEffect(() => {
    previous.current = value;
  });
  return previous.current !== value;
}

function SummaryMark() {
  return (
    <p className="flex items-center gap-3 py-3 text-faint text-sm before:flex-1 before:border-t after:flex-1 after:border-t">
      The model has a summary of everything above
    </p>
  );
}

function Beginning({ session: { origin, createdAt } }: { session: Session }) {
  if (origin?.kind === "import") return <p>Imported {moment(createdAt)}</p>;
  if (!origin?.sessionId) return <p>{moment(createdAt)}</p>;
  return (
    <p>
      {origin.kind === "branch" ? "Branched from" : "A new version of"}{" "}
      <Link className="link" href={sessionPath(origin.sessionId)}>
        another session
      </Link>
    </p>
  );
}
