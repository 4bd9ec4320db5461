/** The part of a WebSocket that browsers and the `ws` package share. */
export interface Socket {
  readonly bufferedAmount: number;
  send(frame: string): void;
  close(): void;
  addEventListener(type: "open" | "error", listener: () => void): void;
  addEventListener(type: "message", listener: (event: { data: unknown }) => void): void;
  addEventListener(type: "close", listener: (event: { code: number }) => void): void;
}

interface LinkEvents {
  opened(): void;
  received(frame: string): void;
  /** The peer has been silent for a while; any frame proves that it is alive. */
  quiet(): void;
  closed(code: number): void;
}

export const quietMs = 15_000;
const abnormalClosure = 1006;

/**
 * One socket, watched for silence. A peer that vanished sends no close frame, so two quiet periods in a row
 * count as a close. `closed` fires at most once, and nothing fires after it or after `close`.
 */
export class Link {
  readonly #socket: Socket;
  #events: LinkEvents | undefined;
  #watchdog: ReturnType<typeof setTimeout> | undefined;

  constructor(socket: Socket, events: LinkEvents) {
    this.#socket = socket;
    this.#events = events;
    socket.addEventListener("open", () => this.#heard()?.opened());
    socket.addEventListener("message", ({ data }) => this.#heard()?.received(String(data)));
    socket.addEventListener("close", ({ code }) => this.#lost(code));
    socket.addEventListener("error", () => this.#lost(abnormalClosure));
    this.#expectAnswer();
  }

  send(frame: string): void {
    this.#socket.send(frame);
  }

  close(): void {
    this.#events = undefined;
    clearTimeout(this.#watchdog);
    this.#socket.close();
  }

  #heard(): LinkEvents | undefined {
    if (!this.#events) return undefined;
    clearTimeout(this.#watchdog);
    this.#watchdog = setTimeout(() => {
      this.#expectAnswer();
      this.#events?.quiet();
    }, quietMs);
    return this.#events;
  }

  /** A ping waits behind a large message, so while that drains the peer counts as alive. */
  #expectAnswer(): void {
    const unsent = this.#socket.bufferedAmount;
    this.#watchdog = setTimeout(() => {
      if (this.#socket.bufferedAmount < unsent) this.#expectAnswer();
      else this.#lost(abnormalClosure);
    }, quietMs);
  }

  #lost(code: number): void {
    const events = this.#events;
    if (!events) return;
    this.close();
    events.closed(code);
  }
}
