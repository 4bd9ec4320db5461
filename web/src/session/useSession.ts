import { type Diagnostic, SessionStore } from "@keel/client";
import { useCallback, useEffect, useMemo, useState, useSyncExternalStore } from "react";
import { firstReads, firstSessionId } from "~/data/head-start.ts";
import { client } from "~/data/server.ts";
import { afterFrame } from "~/ui/frames.ts";
import { useScope } from "./context.ts";

/** Holds the store of the session that was read ahead, until its page takes it over. */
const firstStores = new Map<string, SessionStore>();

if (firstSessionId) {
  const store = new SessionStore(client, firstSessionId);
  firstStores.set(firstSessionId, store);
  void firstReads.then(({ view }) => view && store.seed(view));
}

/** Follows a store, and renders at most once a frame, in a task of its own. */
function useStore(store: SessionStore) {
  const subscribe = useCallback(
    (render: () => void) => {
      let [changed, scheduled] = [false, false];
      const flush = () => {
        scheduled = changed;
        if (!changed) return;
        changed = false;
        render();
        afterFrame(flush);
      };
      return store.subscribe(() => {
        changed = true;
        if (!scheduled) setTimeout(flush);
        scheduled = true;
      });
    },
    [store],
  );
  return useSyncExternalStore(subscribe, store.getState);
}

/** Follows a subagent's session. A socket has one subscription to it, so the page's rows share one store. */
export function useChildSession(sessionId: string) {
  const { memory } = useScope();
  const key = `store:${sessionId}`;
  if (!memory.has(key)) memory.set(key, new SessionStore(client, sessionId));
  return useStore(memory.get(key) as SessionStore);
}

/** Follows the page's session. One that the server refuses is opened degraded. */
export function useSession(sessionId: string) {
  const [refusal, setRefusal] = useState<{ diagnostic?: Diagnostic }>();
  const store = useMemo(
    () => firstStores.get(sessionId) ?? new SessionStore(client, sessionId, { degraded: Boolean(refusal) }),
    [sessionId, refusal],
  );
  useEffect(() => firstStores.clear(), []);
  const state = useStore(store);
  if (state.error?.code === "projection_incomplete" && !refusal) setRefusal(state.error.data);
  const damage = refusal?.diagnostic ?? state.view?.diagnostics.find(({ severity }) => severity === "hard");
  return { ...state, store, damage };
}
