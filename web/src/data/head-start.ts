// The page runs this small script first, so that the server works on the first screen while the rest of the UI loads.

import type { Result } from "@keel/client";

interface FirstReads {
  me?: Result<"me.get">;
  workspaces?: Result<"workspace.list">;
  view?: Result<"session.view">;
}

/** Asks over the page's own connection, since a socket takes several round trips to open. The socket reports what fails. */
async function readAhead(sessionId?: string): Promise<FirstReads> {
  const calls = [
    { id: "me", method: "me.get" },
    { id: "workspaces", method: "workspace.list" },
    ...(sessionId ? [{ id: "view", method: "session.view", params: { sessionId } }] : []),
  ];
  try {
    const response = await fetch("/api/v1/rpc", {
      method: "POST",
      headers: { "content-type": "application/json" },
      body: JSON.stringify(calls.map((call) => ({ jsonrpc: "2.0", ...call }))),
    });
    const replies: { id: keyof FirstReads; result?: unknown }[] = await response.json();
    return Object.fromEntries(replies.map(({ id, result }) => [id, result]));
  } catch {
    return {};
  }
}

/** The session that the address named when the page was loaded. */
export const firstSessionId = /^\/sessions\/(\w+)/.exec(location.pathname)?.[1];

export const firstReads = readAhead(firstSessionId);
