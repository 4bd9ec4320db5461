import { KeelError } from "./error.ts";
import { Link, type Socket } from "./link.ts";
import { isRepeatable, type Method, type Params, type Result } from "./methods.ts";
import type { Notifications } from "./protocol.gen.ts";

/** "connecting" is the first attempt only. "signed_out" and "closed" are final. */
export type Status = "connecting" | "online" | "offline" | "signed_out" | "closed";

export interface ClientOptions {
  /** The server's address, such as "http://127.0.0.1:7420". */
  url: string;
  /** Sent with the HTTP request that tells a refused sign-in from an unreachable server. */
  headers?: Record<string, string>;
  openSocket?: (url: string) => Socket;
}

type Events = Notifications & { status: Status };

interface Call {
  frame: string;
  repeatable: boolean;
  resolve(result: never): void;
  reject(error: KeelError): void;
}

interface Message {
  id?: number | null;
  method?: string;
  params?: unknown;
  result?: unknown;
  error?: { message: string; data?: { code?: string } };
}

const frameTooLarge = 1009;
const credentialsEnded = 4001;
const firstBackoffMs = 250;
const maxBackoffMs = 8_000;
const probeTimeoutMs = 5_000;

const signedOut = () => new KeelError("unauthenticated", "You are signed out. Sign in again.");
const unreachable = () => new KeelError("unavailable", "Keel cannot be reached. Try again once it is back.");
const outcomeUnknown = () =>
  new KeelError("unavailable", "The connection was lost before Keel answered. Check the result, then try again.");

/**
 * A JSON-RPC connection that comes back by itself.
 *
 * Repeatable calls (reads, and `turn.send` with a `clientId`) wait for the connection and are sent again after a
 * reconnect. Any other call is sent at most once, and fails as "unavailable" if the server cannot answer it.
 */
export class KeelClient {
  readonly #options: ClientOptions;
  readonly #calls = new Map<number, Call>();
  readonly #listeners = new Map<string, Set<(event: never) => void>>();
  #status: Status = "connecting";
  #link: Link | undefined;
  #backoff: ReturnType<typeof setTimeout> | undefined;
  #failures = 0;
  #lastId = 0;

  constructor(options: ClientOptions) {
    this.#options = options;
    this.#open();
  }

  get status(): Status {
    return this.#status;
  }

  call<M extends Method>(method: M, params: Params<M>): Promise<Result<M>> {
    return new Promise((resolve, reject) => this.request(method, params, resolve, reject));
  }

  /** Like `call`, but settles before any later notification is delivered, which a promise cannot guarantee. */
  request<M extends Method>(
    method: M,
    params: Params<M>,
    resolve: (result: Result<M>) => void,
    reject: (error: KeelError) => void,
  ): void {
    const repeatable = isRepeatable(method, params);
    if (this.#ended || (this.#status === "offline" && !repeatable)) {
      reject(this.#status === "signed_out" ? signedOut() : unreachable());
      return;
    }
    const id = ++this.#lastId;
    const frame = JSON.stringify({ jsonrpc: "2.0", id, method, params });
    this.#calls.set(id, { frame, repeatable, resolve, reject });
    if (this.#status === "online") this.#link?.send(frame);
  }

  /** Listens to a notification or to the status, until the returned function is called. */
  on<E extends keyof Events>(name: E, listener: (event: Events[E]) => void): () => void {
    const listeners = this.#listeners.get(name) ?? new Set();
    this.#listeners.set(name, listeners.add(listener));
    return () => void listeners.delete(listener);
  }

  /** Skips the rest of the wait before the next attempt. */
  reconnect(): void {
    if (this.#status !== "offline" || this.#link) return;
    clearTimeout(this.#backoff);
    this.#open();
  }

  close(): void {
    this.#end("closed", new KeelError("unavailable", "The client was closed."));
  }

  get #ended(): boolean {
    return this.#status === "signed_out" || this.#status === "closed";
  }

  #open(): void {
    const url = new URL("/api/v1/ws", this.#options.url).href.replace(/^http/, "ws");
    this.#link = new Link(this.#options.openSocket?.(url) ?? new WebSocket(url), {
      opened: () => {
        for (const call of this.#calls.values()) this.#link?.send(call.frame);
        this.#setStatus("online");
      },
      received: (frame) => {
        this.#failures = 0;
        for (const message of [JSON.parse(frame) as Message | Message[]].flat()) this.#dispatch(message);
      },
      quiet: () => this.#link?.send(JSON.stringify({ jsonrpc: "2.0", id: ++this.#lastId, method: "ping", params: {} })),
      closed: (code) => this.#lost(code),
    });
  }

  #dispatch({ id, method, params, result, error }: Message): void {
    if (method) this.#emit(method, params);
    const call = id ? this.#take(id) : undefined;
    if (error) call?.reject(new KeelError(error.data?.code ?? "unavailable", error.message, error.data));
    else call?.resolve(result as never);
  }

  #lost(code: number): void {
    if (code === credentialsEnded) {
      this.#end("signed_out", signedOut());
      return;
    }
    if (code === frameTooLarge) this.#refuseLargestCall();
    const wasOnline = this.#status === "online";
    this.#link = undefined;
    const ceiling = Math.min(maxBackoffMs, firstBackoffMs * 2 ** this.#failures++);
    this.#backoff = setTimeout(() => this.#open(), ceiling * (0.5 + Math.random() / 2));
    this.#setStatus("offline");
    const failed = [...this.#calls].flatMap(([id, call]) => (call.repeatable ? [] : [this.#take(id)]));
    const fail = (error: KeelError) => {
      for (const call of failed) call?.reject(error);
    };
    if (wasOnline) fail(outcomeUnknown());
    else void this.#whyRefused().then(fail);
  }

  /** Sending it again would only close the next socket too. */
  #refuseLargestCall(): void {
    const [largest] = [...this.#calls].sort(([, a], [, b]) => b.frame.length - a.frame.length);
    if (largest) this.#take(largest[0])?.reject(new KeelError("too_large", "That is too large to send. Send less."));
  }

  /** A WebSocket hides why its upgrade failed, so a plain request finds out. */
  async #whyRefused(): Promise<KeelError> {
    const response = await fetch(new URL("/api/v1/rpc", this.#options.url), {
      method: "POST",
      headers: { "content-type": "application/json", ...this.#options.headers },
      body: JSON.stringify({ jsonrpc: "2.0", id: 1, method: "me.get", params: {} }),
      signal: AbortSignal.timeout(probeTimeoutMs),
    }).catch(() => undefined);
    if (response?.status === 401) this.#end("signed_out", signedOut());
    const refusal: Partial<KeelError> | undefined =
      response?.status === 403 ? await response.json().catch(() => undefined) : undefined;
    if (refusal?.code !== "forbidden") return this.#status === "signed_out" ? signedOut() : unreachable();
    // Waiting would hide the cause. Reconnecting goes on, since the server's settings may be mended.
    const error = new KeelError(refusal.code, String(refusal.message));
    for (const id of this.#calls.keys()) this.#take(id)?.reject(error);
    return error;
  }

  #end(status: "signed_out" | "closed", error: KeelError): void {
    if (this.#ended) return;
    clearTimeout(this.#backoff);
    this.#link?.close();
    this.#setStatus(status);
    for (const id of this.#calls.keys()) this.#take(id)?.reject(error);
  }

  #take(id: number): Call | undefined {
    const call = this.#calls.get(id);
    this.#calls.delete(id);
    return call;
  }

  #setStatus(status: Status): void {
    if (status === this.#status) return;
    this.#status = status;
    this.#emit("status", status);
  }

  #emit(name: string, event: unknown): void {
    for (const listener of this.#listeners.get(name) ?? []) listener(event as never);
  }
}
