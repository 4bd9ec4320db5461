import type { Row, Turn } from "@keel/client";
import { ChevronLeft, ChevronRight, Pencil } from "lucide-react";
import { useState } from "react";
import { navigate } from "wouter/use-browser-location";
import { useNames } from "~/data/account.ts";
import { turnPath } from "~/data/paths.ts";
import { useRead } from "~/data/server.ts";
import { useRemembered, useScope } from "~/session/context.ts";
import { useBranch } from "~/session/useBranch.ts";
import { Button, CopyButton, IconButton } from "~/ui/Button.tsx";
import { Form, Textarea } from "~/ui/Form.tsx";
import { Attached } from "./Attached.tsx";
import { EraseButton, ErasedMark } from "./Erasure.tsx";

/** How much of a long message, such as a pasted log, shows at first. */
const clippedLength = 1000;

export function UserMessage({ row, turn, joined }: { row: Row; turn?: Turn; joined?: boolean }) {
  const { sessionId, readOnly, delegated, erasing } = useScope();
  const author = useNames()(row.userId);
  const [edited, setEdited] = useRemembered<string>(`edit:${row.id}`);
  // An edit that scrolls back into view must not take the focus.
  const [asked, setAsked] = useState(false);
  const edit = () => {
    setAsked(true);
    setEdited(row.erased ? "" : row.text);
  };
  const [whole, setWhole] = useRemembered<boolean>(`whole:${row.id}`);
  const clipped = !whole && row.text.length > 2 * clippedLength;
  const sender = delegated ? "The parent agent" : author !== "you" && author;
  const byline = [row.unverified ? "Imported, author unverified" : sender, joined && "Sent during the run"];
  const revise = useBranch("session.revise");
  if (edited !== undefined) {
    return (
      <div className="py-3">
        <Form
          submit="Send as a new version"
          action={{ isPending: revise.isPending, error: null }}
          buttons={<Button onClick={() => setEdited(undefined)}>Cancel</Button>}
          onSubmit={() => revise.mutate({ sessionId, turnId: row.turnId, text: edited })}
        >
          <Textarea
            aria-label="Edited message"
            autoFocus={asked}
            required
            value={edited}
            onChange={(event) => setEdited(event.target.value)}
          />
        </Form>
      </div>
    );
  }
  return (
    <div className="group flex flex-col items-end gap-1 pt-2" data-row="user">
      <p className="text-faint text-sm empty:hidden">{byline.filter(Boolean).join(" · ")}</p>
      <Attached row={row} />
      {row.erased ? (
        <ErasedMark>Message erased</ErasedMark>
      ) : (
        <p
          dir="auto"
          className="max-w-[88%] whitespace-pre-wrap rounded-xl bg-wash px-3.5 py-2 text-body wrap-anywhere empty:hidden"
        >
          {clipped ? `${row.text.slice(0, clippedLength)}…` : row.text}
        </p>
      )}
      <div className="-mt-0.5 flex items-center">
        <div className="flex transition-opacity pointer-fine:not-group-hover:not-focus-within:opacity-0">
          {!row.erased && <CopyButton text={row.text} label="Copy the message" />}
          {!readOnly && !delegated && !joined && <IconButton icon={Pencil} label="Edit the message" onClick={edit} />}
          {!erasing && <EraseButton row={row} authorId={row.userId} />}
        </div>
        {clipped && (
          <Button look="quiet" onClick={() => setWhole(true)}>
            Show all
          </Button>
        )}
        {turn && !joined && <Versions turn={turn} />}
      </div>
    </div>
  );
}

/** Steps between the sessions that hold the versions of one message. */
function Versions({ turn }: { turn: Turn }) {
  const { sessionId } = useScope();
  const all = useRead("session.versions", { sessionId }).data?.versions ?? [];
  const versions = all.filter(({ originalTurnId }) => originalTurnId === (turn.versionOf?.turnId ?? turn.id));
  const index = versions.findIndex(({ turnId }) => turnId === turn.id);
  if (index < 0 || versions.length < 2) return null;
  const step = (by: number) => {
    const version = versions[index + by];
    return { disabled: !version, onClick: () => version && navigate(turnPath(version.sessionId, version.turnId)) };
  };
  return (
    <>
      <IconButton icon={ChevronLeft} label="Previous version" {...step(-1)} />
      <span className="text-faint text-sm tabular-nums">{`${index + 1} of ${versions.length}`}</span>
      <IconButton icon={ChevronRight} label="Next version" {...step(1)} />
    </>
  );
}
