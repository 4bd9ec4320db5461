import { Fragment, memo, type ReactNode, useEffect, useMemo, useState } from "react";
import { CopyButton } from "~/ui/Button.tsx";
import { inTurn } from "~/ui/frames.ts";
import { Scroller } from "~/ui/Scroller.tsx";
import type { Run } from "./highlight.ts";
import { useColours } from "./useColours.ts";
import { Visible } from "./Visible.tsx";

/** Code is set in parts of 20 lines, so that a delta or a colour lays out only its own part again. */
const part = /(?:[^\n]*\n|[^\n]+){1,20}/g;
/** How much of the runs' JSON, of all code blocks together, a frame takes. */
const coloursPerFrame = 6000;

export const CodeBlock = memo(({ code, language }: { code: string; language: string }) => {
  const parts = useMemo(() => code.match(part) ?? [], [code]);
  const colours = useColours(parts, language);
  return (
    <div className="rounded-lg border bg-sunken">
      <div className="flex items-center justify-between pt-0.5 pr-0.5 pl-3 text-faint text-sm">
        {language || "text"}
        <CopyButton text={code} label="Copy code" />
      </div>
      <Scroller>
        <pre className="w-max px-3 pb-2.5 text-sm leading-5">
          <code>
            {parts.map((text, index) => (
              <Part key={index} text={text} colours={colours[index]} />
            ))}
          </code>
        </pre>
      </Scroller>
    </div>
  );
});

/** What has arrived since the colours were worked out is shown plain. */
const Part = memo(({ text, colours }: { text: string; colours?: string }) => {
  const [runs, setRuns] = useState<Run[]>([]);
  useEffect(() => {
    if (colours) return inTurn(colours.length / coloursPerFrame, () => setRuns(JSON.parse(colours)));
  }, [colours]);
  const coloured = runs.map(([text]) => text).join("");
  const fits = text.startsWith(coloured);
  return (
    <span className="block w-max">
      {fits && runs.map((run, index) => <Fragment key={index}>{paint(run)}</Fragment>)}
      <Visible as="output" text={fits ? text.slice(coloured.length) : text} />
    </span>
  );
});

const paint = ([text, ...classes]: Run) =>
  classes.reduceRight<ReactNode>((inner, name) => <span className={name}>{inner}</span>, text);
