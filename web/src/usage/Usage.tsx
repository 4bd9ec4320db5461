import type { UsageDimension, UsageLine, UsageParams } from "@keel/client";
import { ChartColumn } from "lucide-react";
import { useState } from "react";
import { Link } from "wouter";
import { useIsAdmin, useOversees, useUserName, useUsers, useWorkspaceName, useWorkspaces } from "~/data/account.ts";
import { count, moment, plural } from "~/data/format.ts";
import { useRead } from "~/data/server.ts";
import { ScrollingPage } from "~/shell/Page.tsx";
import { Button, buttonStyle } from "~/ui/Button.tsx";
import { Callout, Problem } from "~/ui/Callout.tsx";
import { Filter, useFilters } from "~/ui/Filters.tsx";
import { Empty, Loaded } from "~/ui/States.tsx";
import { Breakdown } from "./Breakdown.tsx";
import { BudgetMeter, shareUsed, useSubjectName } from "./BudgetMeter.tsx";
import { DayChart } from "./DayChart.tsx";
import { daysOf, type Measure, spending, total } from "./totals.ts";
import { useFirstFew } from "./useFirstFew.tsx";

const periods = [
  { id: "last-month", name: "Last month" },
  { id: "7d", name: "Last 7 days" },
  { id: "30d", name: "Last 30 days" },
  { id: "90d", name: "Last 90 days" },
];

const useReport = (params: UsageParams, by: UsageDimension) =>
  useRead("usage.report", { ...params, groupBy: [by] }, { staleTime: 0 });

export default function Usage() {
  const { get } = useFilters();
  const [admin, oversees, users] = [useIsAdmin(), useOversees(), useUsers()];
  const days = daysOf(get("period"), new Date());
  const params = { from: days[0], to: days.at(-1), workspaceId: get("workspaceId"), userId: get("userId") };
  const budgets = admin && (
    <Link href="/settings/budgets" className={buttonStyle("quiet")}>
      Set budgets
    </Link>
  );
  return (
    <ScrollingPage title={oversees ? "Usage" : "Your usage"} actions={budgets} wide>
      <div className="flex flex-wrap gap-2">
        <Filter name="period" label="Period" unset="This month" options={periods} />
        <Filter name="workspaceId" label="Workspace" unset="All workspaces" options={useWorkspaces()} />
        {oversees && <Filter name="userId" label="Person" unset="Everyone" options={users} />}
      </div>
      <Loaded query={useReport(params, "day")}>
        {({ lines }) =>
          lines.length > 0 ? (
            <Report params={params} days={days} lines={lines} />
          ) : (
            <Empty icon={ChartColumn} title="No usage in this period">
              Pick a longer period, or send a turn. Each finished model request is counted.
            </Empty>
          )
        }
      </Loaded>
      <Budgets />
    </ScrollingPage>
  );
}

function Report({ params, days, lines }: { params: UsageParams; days: string[]; lines: UsageLine[] }) {
  const sum = total(lines);
  const [picked, pick] = useState<Measure>();
  // A chart of cost would draw unpriced requests as nothing, so it has to be asked for where there are any.
  const measure = picked ?? (sum.unpricedRequests > 0 ? "tokens" : "costUsd");
  const [userName, workspaceName] = [useUserName(), useWorkspaceName()];
  const groups = [
    { title: "Person", query: useReport(params, "user"), nameOf: ({ userId = "" }) => userName(userId) },
    {
      title: "Workspace",
      query: useReport(params, "workspace"),
      nameOf: ({ workspaceId = "" }) => workspaceName(workspaceId),
    },
    { title: "Model", query: useReport(params, "model"), nameOf: ({ model = "" }) => model },
  ];
  const figures = { Cost: spending(sum), Tokens: count(sum.tokens), Requests: count(sum.requests) };
  return (
    <>
      <section aria-label="By day" className="flex flex-col gap-5 rounded-lg border p-4">
        <div className="flex flex-wrap items-start justify-between gap-3">
          <dl className="flex flex-wrap gap-x-5 gap-y-3 sm:gap-x-10">
            {Object.entries(figures).map(([name, value]) => (
              <div key={name}>
                <dt className="text-faint text-sm">{name}</dt>
                <dd className="font-semibold text-lg tabular-nums sm:text-xl">{value}</dd>
              </div>
            ))}
          </dl>
          <div className="flex gap-1">
            {(["costUsd", "tokens"] as const).map((option) => (
              <Button key={option} look="quiet" aria-pressed={option === measure} onClick={() => pick(option)}>
                {option === "tokens" ? "Tokens" : "Cost"}
              </Button>
            ))}
          </div>
        </div>
        <DayChart days={days} lines={lines} measure={measure} />
      </section>
      {sum.unpricedRequests > 0 && (
        <Callout title={`${plural(sum.unpricedRequests, "request")} had no known price`}>
          The cost leaves them out. An admin can price a model in Settings, under Connections, for requests to come.
        </Callout>
      )}
      {groups.map(({ query, ...group }) => (
        <Loaded key={group.title} query={query}>
          {({ lines }) => <Breakdown {...group} lines={lines} measure={measure} />}
        </Loaded>
      ))}
    </>
  );
}

/** The budgets that are closest to their limits come first. */
function Budgets() {
  const { data, error, refetch } = useRead("budget.list", {}, { staleTime: 0 });
  const nameOf = useSubjectName();
  const [shown, showAll] = useFirstFew([...(data?.budgets ?? [])].sort((a, b) => shareUsed(b) - shareUsed(a)));
  if (!data?.budgets.length) return <Problem error={error} retry={refetch} />;
  return (
    <section className="flex flex-col gap-3">
      <h2 className="border-b pb-1.5 font-medium text-faint text-sm">Budgets, until {moment(data.renewsAt)}</h2>
      <ul className="grid gap-x-8 gap-y-4 sm:grid-cols-2">
        {shown.map((budget) => (
          <li key={budget.subjectId} className="min-w-0">
            <p className="truncate font-medium">{nameOf(budget)}</p>
            <BudgetMeter budget={budget} />
          </li>
        ))}
      </ul>
      {showAll}
    </section>
  );
}
