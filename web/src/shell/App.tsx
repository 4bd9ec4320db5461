import { CSPProvider } from "@base-ui/react/csp-provider";
import { QueryClientProvider } from "@tanstack/react-query";
import { Compass } from "lucide-react";
import { ErrorBoundary } from "react-error-boundary";
import { Link, Route, Switch, useRoute } from "wouter";
import { cache, useSignedOut } from "~/data/server.ts";
import { SessionPage } from "~/session/SessionPage.tsx";
import { buttonStyle } from "~/ui/Button.tsx";
import { onDemand } from "~/ui/onDemand.tsx";
import { Empty } from "~/ui/States.tsx";
import { Toasts } from "~/ui/Toasts.tsx";
import { Tooltips } from "./deferred.tsx";
import { Failure } from "./Failure.tsx";
import { Page } from "./Page.tsx";
import { Shell } from "./Shell.tsx";
import { useTheme } from "./theme.ts";

const Home = onDemand(() => import("~/setup/Home.tsx"));
const SignIn = onDemand(() => import("~/signin/SignIn.tsx"), null);
const Invite = onDemand(() => import("~/signin/Invite.tsx"), null);
const Inbox = onDemand(() => import("~/inbox/Inbox.tsx"));
const Search = onDemand(() => import("~/search/Search.tsx"));
const Usage = onDemand(() => import("~/usage/Usage.tsx"));
const Audit = onDemand(() => import("~/audit/Audit.tsx"));
const Settings = onDemand(() => import("~/settings/Settings.tsx"));

export function App() {
  useTheme();
  return (
    <CSPProvider disableStyleElements>
      <QueryClientProvider client={cache}>
        <ErrorBoundary FallbackComponent={Failure}>
          <Screens />
          <Tooltips />
        </ErrorBoundary>
        <Toasts />
      </QueryClientProvider>
    </CSPProvider>
  );
}

function Screens() {
  const signedOut = useSignedOut();
  const [signingIn] = useRoute("/signin");
  const [invited] = useRoute("/invite");
  if (invited) return <Invite />;
  if (signingIn || signedOut) return <SignIn />;
  return (
    <Shell>
      <Switch>
        <Route path="/" component={Home} />
        <Route<{ id: string; kind?: string; targetId?: string }> path="/sessions/:id/:kind?/:targetId?">
          {({ id, kind, targetId }) => (
            <SessionPage key={id} sessionId={id} target={kind && targetId ? { kind, id: targetId } : undefined} />
          )}
        </Route>
        <Route path="/inbox" component={Inbox} />
        <Route path="/search" component={Search} />
        <Route path="/usage" component={Usage} />
        <Route path="/audit" component={Audit} />
        <Route path="/settings/workspaces/:id/:part?">
          {({ id, part }) => <Settings section="workspaces" workspaceId={id} part={part} />}
        </Route>
        <Route path="/settings/:section?">{({ section }) => <Settings section={section} />}</Route>
        <Route component={NotFound} />
      </Switch>
    </Shell>
  );
}

function NotFound() {
  const home = (
    <Link href="/" className={buttonStyle()}>
      New session
    </Link>
  );
  return (
    <Page title="Not found">
      <Empty icon={Compass} title="There is no page here" action={home}>
        Check the address, or pick a session from the list.
      </Empty>
    </Page>
  );
}
