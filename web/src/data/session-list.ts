import type { Session, SessionPage } from "@keel/client";
import { type InfiniteData, useInfiniteQuery } from "@tanstack/react-query";
import { useMemo } from "react";
import { cache, client } from "./server.ts";

type Pages = InfiniteData<SessionPage>;

const key = (archived: boolean) => ["session.list", archived];

/** Takes a session out of both lists and, unless it is gone, puts it into the one where it now belongs. */
async function place(id: string, session?: Session) {
  for (const archived of [false, true]) {
    // A page on its way may predate this change, so the change is applied after it.
    await cache
      .getQueryCache()
      .find({ queryKey: key(archived) })
      ?.promise?.catch(() => {});
    cache.setQueryData<Pages>(key(archived), (data) => {
      const pages = data?.pages.map((page, index) => {
        const others = page.sessions.filter((other) => other.id !== id);
        return { ...page, sessions: index === 0 && session?.archived === archived ? [session, ...others] : others };
      });
      return data && pages && { ...data, pages };
    });
  }
}

client.on("session.listed", ({ session }) => void (session.parent || place(session.id, session)));
client.on("session.removed", ({ sessionId }) => void place(sessionId));

/** The sessions that the caller may see, newest first and kept current. */
export function useSessionList(archived: boolean) {
  const query = useInfiniteQuery({
    queryKey: key(archived),
    staleTime: Infinity,
    // Placing a session marks a list as fresh, so one that is out of sight could not be told that it is stale.
    gcTime: 0,
    initialPageParam: undefined as string | undefined,
    getNextPageParam: (page: SessionPage) => page.before || undefined,
    queryFn: async ({ pageParam }) => {
      // Watching begins before listing, so no change falls between the two. A reconnect reads the list again.
      await client.call("session.watch", {});
      return client.call("session.list", { archived, before: pageParam, limit: 50 });
    },
  });
  const sessions = useMemo(() => {
    const all = query.data?.pages.flatMap((page) => page.sessions) ?? [];
    const distinct = new Map(all.toReversed().map((session) => [session.id, session]));
    return [...distinct.values()].sort((a, b) => Date.parse(b.updatedAt) - Date.parse(a.updatedAt));
  }, [query.data]);
  return { query, sessions };
}
