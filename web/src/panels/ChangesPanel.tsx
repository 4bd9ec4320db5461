import type { FileChange, FileChanges, Turn, View } from "@keel/client";
import { keepPreviousData, useInfiniteQuery } from "@tanstack/react-query";
import { FileDiff, FileMinus, FilePen, FilePlus } from "lucide-react";
import { useMemo } from "react";
import { client } from "~/data/server.ts";
import { usePanel, useScope } from "~/session/context.ts";
import { Visible } from "~/text/Visible.tsx";
import { Diff, DiffStat } from "~/tools/Diff.tsx";
import { diffLines } from "~/tools/diff-lines.ts";
import { Fold } from "~/transcript/Fold.tsx";
import { Button } from "~/ui/Button.tsx";
import { Callout, Problem } from "~/ui/Callout.tsx";
import { Select } from "~/ui/Form.tsx";
import { Section } from "~/ui/Section.tsx";
import { Empty, Loading } from "~/ui/States.tsx";
import { WorktreeSection } from "./WorktreeSection.tsx";

const icons = { added: FilePlus, modified: FilePen, deleted: FileMinus };

/** How many files start unfolded. */
const unfolded = 10;

export function ChangesPanel({ view }: { view: View }) {
  const { turnId, show } = usePanel();
  const turns = view.turns.filter(({ changes }) => changes?.files || changes?.problem).reverse();
  const turn = turns.find(({ id }) => id === turnId) ?? turns[0];
  const asked = ({ id }: Turn) => view.rows.find((row) => row.turnId === id)?.text.slice(0, 80);
  return (
    <>
      {view.session.worktree && <WorktreeSection view={view} worktree={view.session.worktree} />}
      {turn ? (
        <Section title="Changed by the turn">
          <Select aria-label="Turn" value={turn.id} onChange={({ target }) => show("changes", target.value)}>
            {turns.map((turn) => (
              <option key={turn.id} value={turn.id}>
                {asked(turn)}
              </option>
            ))}
          </Select>
          {turn.changes?.problem && (
            <Callout tone="warn" title="Some changes were not recorded, and cannot be rewound">
              {turn.changes.problem}
            </Callout>
          )}
          <Files key={turn.id} turn={turn} erased={view.rows.filter((row) => row.erased).length} />
        </Section>
      ) : (
        <Empty icon={FileDiff} title={view.before ? "No changes in the latest turns" : "No file has changed"}>
          {view.before
            ? "Scroll up to load earlier turns."
            : "Once a turn changes files, by a tool or a command, its diff shows here."}
        </Empty>
      )}
    </>
  );
}

/** An erasure withholds diffs, so they are read again whenever the count of `erased` rows changes. */
function Files({ turn, erased }: { turn: Turn; erased: number }) {
  const { sessionId } = useScope();
  const query = useInfiniteQuery({
    queryKey: ["turn.changes", sessionId, turn.id, turn.changes, turn.status, erased],
    initialPageParam: 0,
    getNextPageParam: (page: FileChanges) => page.next,
    queryFn: ({ pageParam }) => client.call("turn.changes", { sessionId, turnId: turn.id, offset: pageParam }),
    placeholderData: keepPreviousData,
  });
  return (
    <div>
      {query.data?.pages
        .flatMap(({ files }) => files)
        .map((file, index) => (
          <Fold
            key={file.path}
            id={`${turn.id}:${file.path}`}
            icon={icons[file.status]}
            label={{ added: "Added", modified: "Changed", deleted: "Deleted" }[file.status]}
            subject={<Visible text={file.path} />}
            outcome={file.diff && <DiffStat {...file} />}
            open={index < unfolded}
            flush
          >
            <Details file={file} />
          </Fold>
        ))}
      {query.isPending && <Loading />}
      <Problem error={query.error} retry={query.refetch} />
      {query.hasNextPage && (
        <Button look="quiet" disabled={query.isFetching} onClick={() => query.fetchNextPage()}>
          Show more files
        </Button>
      )}
    </div>
  );
}

function Details({ file: { diff, oldMode, newMode, binary, tooLarge, shared, erased } }: { file: FileChange }) {
  const lines = useMemo(() => diffLines(diff), [diff]);
  const remarks = [
    oldMode && newMode && oldMode !== newMode && `Its mode went from ${oldMode} to ${newMode}.`,
    erased && "Its diff is withheld, because a call of this turn was erased.",
    tooLarge ? "It is over 16 MiB, so a rewind leaves it as it is." : binary && "It is binary, or too large to show.",
    shared && "Someone else may have changed it at the same time.",
  ];
  return (
    <>
      <p className="text-faint text-sm empty:hidden">{remarks.filter(Boolean).join(" ")}</p>
      {lines.length > 0 && <Diff lines={lines} whole />}
    </>
  );
}
