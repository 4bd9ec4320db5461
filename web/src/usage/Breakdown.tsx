import type { UsageLine } from "@keel/client";
import { count } from "~/data/format.ts";
import { type Measure, spending, total } from "./totals.ts";
import { useFirstFew } from "./useFirstFew.tsx";

interface Props {
  title: string;
  lines: UsageLine[];
  measure: Measure;
  nameOf(line: UsageLine): string;
}

/** A table of groups, the largest first, each with a bar of its share. */
export function Breakdown({ title, lines, measure, nameOf }: Props) {
  const rows = lines
    .map((line) => ({ name: nameOf(line), ...total([line]) }))
    .sort((a, b) => (b[measure] ?? 0) - (a[measure] ?? 0) || b.tokens - a.tokens);
  const [shown, showAll] = useFirstFew(rows);
  const largest = rows[0]?.[measure] || 1;
  return (
    <div>
      <table aria-label={`By ${title.toLowerCase()}`} className="w-full table-fixed text-right tabular-nums">
        <thead className="text-faint text-sm">
          <tr className="border-b *:pb-1.5 *:font-medium">
            <th className="text-left">{title}</th>
            <th className="w-24 max-sm:hidden">Requests</th>
            <th className="w-16 sm:w-24">Tokens</th>
            <th className="w-32 sm:w-40">Cost</th>
          </tr>
        </thead>
        <tbody>
          {shown.map((row, index) => (
            <tr key={index} className="*:pt-1.5">
              <th scope="row" className="text-left font-normal">
                <div className="relative truncate px-2 py-1" title={row.name}>
                  <div
                    className="absolute inset-y-0 left-0 rounded bg-accent/15"
                    style={{ width: `${((row[measure] ?? 0) / largest) * 100}%` }}
                  />
                  <span className="relative">{row.name}</span>
                </div>
              </th>
              <td className="text-soft max-sm:hidden">{count(row.requests)}</td>
              <td className="text-soft">{count(row.tokens)}</td>
              <td>{spending(row)}</td>
            </tr>
          ))}
        </tbody>
      </table>
      {showAll}
    </div>
  );
}
