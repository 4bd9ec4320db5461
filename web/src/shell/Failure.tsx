import { Bug, CloudOff } from "lucide-react";
import { useState } from "react";
import { useStatus } from "~/data/server.ts";
import { Button } from "~/ui/Button.tsx";
import { Empty } from "~/ui/States.tsx";

/** Stands in for a screen that crashed, or whose code could not be fetched. */
export function Failure({ error }: { error: unknown }) {
  const offline = useStatus() === "offline";
  const [failedOffline] = useState(offline);
  const reload = (
    <Button disabled={offline} onClick={() => location.reload()}>
      Reload
    </Button>
  );
  return failedOffline ? (
    <Empty icon={CloudOff} title="This screen needs the server" action={reload}>
      Reload once Keel is back.
    </Empty>
  ) : (
    <Empty icon={Bug} title="This screen failed" action={reload}>
      Your sessions are safe on the server.
      <code className="mt-2 block text-sm">{String(error)}</code>
    </Empty>
  );
}
