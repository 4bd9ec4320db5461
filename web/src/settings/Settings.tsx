import type { ComponentType } from "react";
import { Link, Redirect } from "wouter";
import { useRead } from "~/data/server.ts";
import { ScrollingPage } from "~/shell/Page.tsx";
import { Loaded } from "~/ui/States.tsx";
import { Account } from "./Account.tsx";
import { Budgets } from "./Budgets.tsx";
import { Connections } from "./Connections.tsx";
import { People } from "./People.tsx";
import { SignInSettings } from "./SignInSettings.tsx";
import { type SectionName, useSections } from "./sections.ts";
import { Tokens } from "./Tokens.tsx";
import { WorkspacePage } from "./WorkspacePage.tsx";
import { Workspaces } from "./Workspaces.tsx";

const contents: Record<SectionName, ComponentType> = {
  connections: Connections,
  workspaces: Workspaces,
  people: People,
  budgets: Budgets,
  signin: SignInSettings,
  account: Account,
  tokens: Tokens,
};

/** On a phone the tabs scroll sideways. */
const bringIntoView = (tab: HTMLElement | null) => void tab?.scrollIntoView({ block: "nearest", inline: "center" });

export default function Settings({
  section,
  workspaceId,
  part,
}: {
  section?: string;
  workspaceId?: string;
  part?: string;
}) {
  const me = useRead("me.get", {});
  const offered = useSections();
  const current = offered.find(({ name }) => name === section);
  if (!me.data) {
    return (
      <ScrollingPage title="Settings">
        <Loaded query={me}>{() => null}</Loaded>
      </ScrollingPage>
    );
  }
  if (!current) return <Redirect to={`/settings/${offered[0]?.name}`} replace />;
  const Content = contents[current.name];
  return (
    <ScrollingPage title={current.label} within="Settings">
      <nav
        aria-label="Settings"
        className="flex shrink-0 gap-x-5 overflow-x-auto shadow-[inset_0_-1px_var(--color-line)] [scrollbar-width:none] max-sm:-mx-4 max-sm:px-4 pointer-coarse:-mt-4"
      >
        {offered.map(({ name, label }) => (
          <Link
            key={name}
            ref={name === section ? bringIntoView : undefined}
            href={`/settings/${name}`}
            aria-current={name === section ? "page" : undefined}
            className="shrink-0 -outline-offset-2! border-transparent border-b-2 pb-2 font-medium text-faint hover:text-ink aria-[current]:border-accent aria-[current]:text-ink pointer-coarse:pt-2"
          >
            {label}
          </Link>
        ))}
      </nav>
      {workspaceId ? <WorkspacePage workspaceId={workspaceId} part={part} /> : <Content />}
      <p className="mt-auto pt-4 text-faint text-sm">Keel {me.data.server.version}</p>
    </ScrollingPage>
  );
}
