import type { InboxItem } from "@keel/client";
import clsx from "clsx";
import { ArrowUpRight, Bell, Inbox as InboxIcon } from "lucide-react";
import { useEffect, useLayoutEffect, useMemo, useRef, useState } from "react";
import { Link } from "wouter";
import { useWorkspace } from "~/data/account.ts";
import { age } from "~/data/format.ts";
import { useInbox } from "~/data/inbox.ts";
import { promptPath } from "~/data/paths.ts";
import { PromptCard } from "~/prompt/PromptCard.tsx";
import { settleMs } from "~/prompt/PromptFrame.tsx";
import { SessionContext } from "~/session/context.ts";
import { useNotificationSetting } from "~/shell/notifications.ts";
import { ScrollingPage } from "~/shell/Page.tsx";
import { Avatar } from "~/ui/Avatar.tsx";
import { Button } from "~/ui/Button.tsx";
import { useNow, useTopFirst } from "~/ui/hooks.ts";
import { Paged } from "~/ui/Paged.tsx";
import { Empty } from "~/ui/States.tsx";

export default function Inbox() {
  const { query, items = [] } = useInbox();
  const notifications = useNotificationSetting();
  const notifyMe = !notifications.on && !notifications.obstacle && (
    <Button look="quiet" onClick={() => notifications.turn(true)}>
      <Bell />
      Notify me
    </Button>
  );
  const empty = items.length === 0 && (
    <Empty icon={InboxIcon} title="Nothing waits for you">
      When an agent needs an approval or an answer that you can give, it appears here at once.
    </Empty>
  );
  return (
    <ScrollingPage title="Inbox" actions={notifyMe}>
      <Paged query={query} empty={empty} oldestFirst>
        <Entries items={items} />
      </Paged>
    </ScrollingPage>
  );
}

function Entries({ items }: { items: InboxItem[] }) {
  const now = useNow(30_000);
  // Oldest first, so that a new request never pushes down the one that is being read.
  const shown = useTopFirst(items.toReversed(), 5);
  const moved = useJustMoved(shown.map(({ prompt }) => prompt.id).join());
  return (
    <ul aria-label="Waiting requests" className={clsx("flex flex-col gap-4", moved && "pointer-events-none")}>
      {shown.map((item) => (
        <Entry key={item.prompt.id} item={item} now={now} />
      ))}
    </ul>
  );
}

/** True for a moment after cards have changed places, when a click would land on one that was not read. */
function useJustMoved(order: string): boolean {
  const previous = useRef(order);
  const [movedTo, setMovedTo] = useState<string>();
  useLayoutEffect(() => {
    if (!order.startsWith(previous.current)) setMovedTo(order);
    previous.current = order;
  }, [order]);
  useEffect(() => {
    if (movedTo === undefined) return;
    const timer = setTimeout(() => setMovedTo(undefined), settleMs);
    return () => clearTimeout(timer);
  }, [movedTo]);
  return movedTo !== undefined;
}

function Entry({ item, now }: { item: InboxItem; now: number }) {
  const { prompt, call, session, senderName } = item;
  const workspace = useWorkspace(session.workspaceId);
  const [memory] = useState(() => new Map<string, unknown>());
  const scope = useMemo(
    () => ({ sessionId: session.id, workspace, readOnly: false, memory }),
    [session.id, workspace, memory],
  );
  return (
    <li>
      <div className="flex items-center gap-2.5 px-1">
        <Avatar name={senderName} className="size-7! text-sm!" />
        <div className="min-w-0 flex-1">
          <Link
            href={promptPath(session.id, prompt.id)}
            className="flex items-center gap-1 font-medium hover:underline"
          >
            <span className="truncate">{session.title || "New session"}</span>
            <ArrowUpRight className="text-faint" />
          </Link>
          <p className="truncate text-faint text-sm">
            {[senderName, workspace?.name, session.parent && "subagent"].filter(Boolean).join(" · ")}
          </p>
        </div>
        <time dateTime={prompt.raisedAt} className="text-faint text-sm">
          {age(prompt.raisedAt, now)}
        </time>
      </div>
      <SessionContext value={scope}>
        <PromptCard prompt={prompt} row={call} />
      </SessionContext>
    </li>
  );
}
