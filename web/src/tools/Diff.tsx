import clsx from "clsx";
import { useState } from "react";
import { Visible } from "~/text/Visible.tsx";
import { Button } from "~/ui/Button.tsx";
import { Scroller } from "~/ui/Scroller.tsx";
import type { DiffLine } from "./diff-lines.ts";

const pageLines = 300;

const looks = {
  added: { sign: "+", row: "bg-good/10", ink: "text-good" },
  removed: { sign: "−", row: "bg-bad/10", ink: "text-bad" },
  context: { sign: "", row: "text-soft", ink: "" },
  gap: { sign: "", row: "text-faint", ink: "" },
};

/** A diff scrolls in a box of its own, unless it is shown `whole`. */
export function Diff({ lines, whole }: { lines: DiffLine[]; whole?: boolean }) {
  const [shown, setShown] = useState(pageLines);
  const numbered = lines.some(({ number }) => number !== undefined);
  return (
    <Scroller className={clsx("rounded-lg border bg-sunken py-1.5", !whole && "max-h-80")}>
      {lines.slice(0, shown).map(({ kind, text, number }, index) => (
        <div key={index} className={clsx("flex font-mono text-sm leading-5", looks[kind].row)}>
          {numbered && (
            <span className={clsx("w-9 shrink-0 select-none text-right", looks[kind].ink || "text-faint")}>
              {number}
            </span>
          )}
          <span className={clsx("w-6 shrink-0 select-none text-center", looks[kind].ink)}>{looks[kind].sign}</span>
          <span className="min-w-0 whitespace-pre-wrap pr-3 wrap-anywhere">
            <Visible as="output" text={text} />
          </span>
        </div>
      ))}
      {lines.length > shown && (
        <Button look="quiet" className="mx-2 mt-1" onClick={() => setShown(shown + pageLines)}>
          Show more ({lines.length - shown} lines left)
        </Button>
      )}
    </Scroller>
  );
}

export function DiffStat({ added, removed }: { added: number; removed: number }) {
  return (
    <span className="font-mono">
      {(added > 0 || removed === 0) && <span className="text-good">+{added}</span>}{" "}
      {removed > 0 && <span className="text-bad">−{removed}</span>}
    </span>
  );
}
