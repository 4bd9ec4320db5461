import type { KeelClient } from "./client.ts";
import { KeelError } from "./error.ts";
import type { Result } from "./methods.ts";
import type { Delta, Patch, Presence, Retry, View } from "./protocol.gen.ts";
import { applyDelta, applyPatch, endLive, type LiveText, measure, prependPage } from "./view.ts";

export interface SessionState {
  /** Absent until the first page has arrived. */
  view?: View;
  /** The text so far of rows that are not yet final. */
  live: LiveText[];
  /** Set while the server waits to repeat a failed model request. */
  retry?: Retry;
  /** The ids of the users who have the session open. */
  present?: string[];
  /** Why the session is not being followed. `refresh` tries again. */
  error?: KeelError;
}

const erases = ({ rows }: Patch) => rows?.some((row) => row.erased || row.erasedImages);

/**
 * Follows one session while it has listeners, across reconnects. It derives nothing from events: it upserts what
 * the server projected, and subscribes again from its own `seq` whenever a patch or a delta does not follow on.
 * Every change makes a new state object and keeps the identity of the parts that did not change.
 */
export class SessionStore {
  readonly #client: KeelClient;
  readonly #sessionId: string;
  readonly #degraded: boolean;
  readonly #listeners = new Set<() => void>();
  #state: SessionState = { live: [] };
  #detach: (() => void)[] = [];
  /** Names the subscribe call under way. Its result covers every notification that comes before it. */
  #joining: symbol | undefined;
  #paging: Promise<void> | undefined;
  /** A page that was read before this seq may show something that has since been erased. */
  #staleBefore = 0;

  constructor(client: KeelClient, sessionId: string, { degraded = false } = {}) {
    this.#client = client;
    this.#sessionId = sessionId;
    this.#degraded = degraded;
  }

  getState = (): SessionState => this.#state;

  subscribe = (listener: () => void): (() => void) => {
    if (this.#listeners.add(listener).size === 1) this.#start();
    return () => {
      if (this.#listeners.delete(listener) && this.#listeners.size === 0) this.#stop();
    };
  };

  /** Subscribes again, from where the view stands. */
  refresh = (): void => {
    if (this.#client.status !== "online") return;
    const attempt = Symbol();
    this.#joining = attempt;
    const settle = (outcome: () => void) => {
      if (this.#joining !== attempt) return;
      this.#joining = undefined;
      outcome();
    };
    this.#client.request(
      "session.subscribe",
      { sessionId: this.#sessionId, afterSeq: this.#state.view?.seq, degraded: this.#degraded },
      (result) => settle(() => this.#joined(result)),
      (error) => settle(() => this.#client.status === "online" && this.#set({ error })),
    );
  };

  /** Shows a view that was read by other means, unless the subscription has brought one. */
  seed(view: View): void {
    if (!this.#state.view) this.#set({ view });
  }

  /** Adds the next older page, of up to `limit` turns, if there is one. */
  loadOlder = (limit?: number): Promise<void> => {
    this.#paging ??= this.#fetchOlder(limit).finally(() => {
      this.#paging = undefined;
    });
    return this.#paging;
  };

  async #fetchOlder(limit?: number): Promise<void> {
    const before = this.#state.view?.before;
    if (!before) return;
    const params = { sessionId: this.#sessionId, before, limit, degraded: this.#degraded };
    const page = await this.#client.call("session.view", params);
    if (page.seq < this.#staleBefore) return this.#fetchOlder(limit);
    const { view } = this.#state;
    if (view?.before === before) this.#set({ view: prependPage(view, page) });
  }

  #start(): void {
    const mine =
      <T extends { sessionId: string }>(handle: (event: T) => void) =>
      (event: T) => {
        if (event.sessionId === this.#sessionId && !this.#joining) handle(event);
      };
    const removed = () =>
      this.#set({ error: new KeelError("not_found", "This session was deleted, or you have lost access to it.") });
    this.#detach = [
      this.#client.on("status", this.refresh),
      this.#client.on("server.status", ({ trouble }) => !trouble && this.#state.error && this.refresh()),
      this.#client.on("session.patch", mine(this.#patched)),
      this.#client.on("session.delta", mine(this.#extended)),
      this.#client.on("session.retry", mine(this.#retrying)),
      this.#client.on("session.present", mine(this.#attended)),
      this.#client.on("session.removed", mine(removed)),
    ];
    this.refresh();
  }

  #stop(): void {
    for (const detach of this.#detach) detach();
    this.#joining = undefined;
    // If this fails the socket is gone, and the subscription with it.
    this.#client.call("session.unsubscribe", { sessionId: this.#sessionId }).catch(() => {});
  }

  #joined({ view, patch, live, present }: Result<"session.subscribe">): void {
    const held = this.#state.view;
    if (view && held) this.#staleBefore = view.seq;
    if (patch && erases(patch)) this.#staleBefore = patch.seq;
    this.#set({
      view: view ?? (held && patch ? applyPatch(held, patch) : held),
      live: live.map(measure),
      present,
      retry: undefined,
      error: undefined,
    });
  }

  #patched = (patch: Patch): void => {
    const { view, live } = this.#state;
    if (erases(patch)) this.#staleBefore = patch.seq;
    if (view?.seq !== patch.fromSeq) this.refresh();
    else this.#set({ view: applyPatch(view, patch), live: endLive(live, patch), retry: undefined });
  };

  #extended = (delta: Delta): void => {
    const live = applyDelta(this.#state.live, delta);
    if (live) this.#set({ live, retry: undefined });
    else this.refresh();
  };

  #retrying = (retry: Retry): void => this.#set({ retry });

  #attended = ({ userIds }: Presence): void => this.#set({ present: userIds });

  #set(change: Partial<SessionState>): void {
    this.#state = { ...this.#state, ...change };
    for (const listener of this.#listeners) listener();
  }
}
