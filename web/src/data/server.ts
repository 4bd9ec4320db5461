import { KeelClient, KeelError, type Method, type Params, type Result } from "@keel/client";
import {
  MutationCache,
  QueryClient,
  skipToken,
  type UseQueryOptions,
  useMutation,
  useQuery,
} from "@tanstack/react-query";
import { useSyncExternalStore } from "react";
import { notify } from "~/ui/toast.ts";
import { firstReads } from "./head-start.ts";

export const client = new KeelClient({ url: location.origin });

/**
 * Everything read from the server except the open session's view, keyed by method and parameters.
 * Waiting for the connection and retrying are the client's job.
 */
export const cache = new QueryClient({
  defaultOptions: {
    queries: { retry: false, networkMode: "always", staleTime: 30_000 },
    mutations: { networkMode: "always" },
  },
  mutationCache: new MutationCache({
    onError: (error, _params, _context, mutation) => mutation.meta?.inline || notify(error.message),
  }),
});

/** A first read that is under way would be left to finish, though the watch that it began with is gone. */
const readAllAgain = () => cache.cancelQueries().then(() => cache.invalidateQueries());

void firstReads.then(({ me, workspaces }) => {
  cache.setQueryData(["me.get", {}], (held) => held ?? me);
  cache.setQueryData(["workspace.list", {}], (held) => held ?? workspaces);
});

let lostConnection = false;
client.on("status", (status) => {
  if (status === "online" && lostConnection) void readAllAgain();
  lostConnection ||= status === "offline";
});
addEventListener("online", () => client.reconnect());
addEventListener("focus", () => client.reconnect());

const onStatus = (listener: () => void) => client.on("status", listener);

export const useStatus = () => useSyncExternalStore(onStatus, () => client.status);
export const useSignedOut = () => useSyncExternalStore(onStatus, () => client.status === "signed_out");

let trouble: string | undefined;
client.on("server.status", ({ message }) => {
  trouble = message;
  if (!trouble) void cache.invalidateQueries();
});
// A new socket is told again if the trouble lasts.
client.on("status", (status) => {
  if (status === "online") trouble = undefined;
});

function onTrouble(listener: () => void) {
  const stops = [client.on("server.status", listener), onStatus(listener)];
  return () => {
    for (const stop of stops) stop();
  };
}

/** What keeps the server from doing its work, in its own words. */
export const useTrouble = () => useSyncExternalStore(onTrouble, () => trouble);

/** Reads a method's result. Without `params` nothing is asked yet. */
export function useRead<M extends Method>(
  method: M,
  params: Params<M> | undefined,
  options: Pick<UseQueryOptions<Result<M>>, "staleTime" | "gcTime" | "refetchInterval"> = {},
) {
  return useQuery<Result<M>>({
    queryKey: [method, params],
    queryFn: params ? () => client.call(method, params) : skipToken,
    ...options,
  });
}

export const refresh = (...methods: Method[]) =>
  Promise.all(methods.map((method) => cache.invalidateQueries({ queryKey: [method] })));

interface ActionOptions<M extends Method> {
  /** The reads that the action makes stale. */
  refreshes?: Method[];
  /** Set where the caller shows the error itself; otherwise it is a toast. */
  inline?: boolean;
  onSuccess?: (result: Result<M>) => void;
}

export function useAction<M extends Method>(method: M, { refreshes = [], inline, onSuccess }: ActionOptions<M> = {}) {
  return useMutation({
    mutationFn: (params: Params<M>) => client.call(method, params),
    meta: { inline },
    onSuccess: async (result) => {
      await refresh(...refreshes);
      onSuccess?.(result);
    },
  });
}

export const post = (path: string, body?: BodyInit, type = "application/json") =>
  request(path, { method: "POST", body, headers: { "content-type": type } });

/** Calls one of the few routes that are not JSON-RPC. */
export async function request(path: string, init?: RequestInit): Promise<Response> {
  const response = await fetch(`/api/v1${path}`, init).catch(() =>
    Promise.reject(new KeelError("unavailable", "Keel cannot be reached. Check that it runs, then try again.")),
  );
  if (response.ok) return response;
  const refusal: { code?: string; message?: string } = await response.json().catch(() => ({}));
  throw new KeelError(refusal.code ?? "unavailable", refusal.message ?? `Keel answered with HTTP ${response.status}.`);
}
