import useLocalStorageState from "use-local-storage-state";
import { useMe } from "~/data/account.ts";
import { client, useStatus, useTrouble } from "~/data/server.ts";
import { Button } from "~/ui/Button.tsx";
import { Callout } from "~/ui/Callout.tsx";

export function Banners() {
  const [hiddenCause, setHiddenCause] = useLocalStorageState<string | null>("keel.hiddenSandboxCause", {
    defaultValue: null,
  });
  const status = useStatus();
  const trouble = useTrouble();
  const sandbox = useMe()?.server.sandbox;
  return (
    <div className="flex flex-col gap-2 border-b p-2 empty:hidden">
      {status === "offline" && (
        <Callout
          tone="warn"
          title="Reconnecting to Keel"
          action={<Button onClick={() => client.reconnect()}>Try now</Button>}
        >
          Your drafts are kept. If this lasts, check your network and that the server runs.
        </Callout>
      )}
      {status === "online" && trouble && (
        <Callout tone="warn" title="Work is paused">
          {trouble}
        </Callout>
      )}
      {sandbox?.available === false && hiddenCause !== sandbox.cause && (
        <Callout
          tone="warn"
          title="No sandbox can start, so each command needs an admin's approval"
          action={<Button onClick={() => setHiddenCause(sandbox.cause ?? null)}>Hide</Button>}
        >
          {sandbox.cause}
          <details className="text-ink">
            <summary className="w-fit cursor-default">How to fix it</summary>
            {sandbox.fix}
          </details>
        </Callout>
      )}
    </div>
  );
}
