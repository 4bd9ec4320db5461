import { Meter } from "@base-ui/react/meter";
import type { Budget } from "@keel/client";
import clsx from "clsx";
import { useUserName, useWorkspaceName } from "~/data/account.ts";
import { cost, count } from "~/data/format.ts";

export function useSubjectName() {
  const names = { user: useUserName(), workspace: useWorkspaceName() };
  return ({ scope, subjectId }: Budget) => names[scope](subjectId);
}

const shareOf = (spent: number, limit = Infinity) => (spent >= limit ? 1 : spent / limit);

/** The share of whichever of a budget's limits is closer. */
export const shareUsed = ({ usd, tokens, spentUsd, spentTokens }: Budget) =>
  Math.max(shareOf(spentUsd, usd), shareOf(spentTokens, tokens));

/** How much of each of a budget's limits this month has used. */
export function BudgetMeter({ budget: { usd, tokens, spentUsd, spentTokens } }: { budget: Budget }) {
  const meter = (spent: number, limit: number, text: string) => {
    const share = shareOf(spent, limit);
    const colour = share === 1 ? "bg-bad" : share >= 0.8 ? "bg-warn" : "bg-accent";
    return (
      <Meter.Root value={share} max={1} className="flex flex-col gap-1">
        <Meter.Label className="text-soft text-sm tabular-nums">
          {text}
          {share === 1 && <span className="text-bad"> · Used up. Turns stop until an admin raises it.</span>}
        </Meter.Label>
        <Meter.Track className="h-1.5 overflow-hidden rounded-full bg-line">
          <Meter.Indicator className={clsx("rounded-full", colour)} />
        </Meter.Track>
      </Meter.Root>
    );
  };
  return (
    <div className="flex flex-col gap-2">
      {usd !== undefined && meter(spentUsd, usd, `${cost({ costUsd: spentUsd })} of ${cost({ costUsd: usd })}`)}
      {tokens !== undefined && meter(spentTokens, tokens, `${count(spentTokens)} of ${count(tokens)} tokens`)}
    </div>
  );
}
