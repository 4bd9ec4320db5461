import { onTestFinished, vi } from "vitest";
import { KeelClient } from "./client.ts";
import type { Socket } from "./link.ts";

/** A socket whose far end is the test. */
export class TestSocket implements Socket {
  readonly sent: { id: number; method: string; params: Record<string, unknown> }[] = [];
  bufferedAmount = 0;
  readonly #events = new EventTarget();

  send(frame: string) {
    this.sent.push(JSON.parse(frame));
  }
  close() {}
  addEventListener(type: string, listener: (event: never) => void) {
    this.#events.addEventListener(type, listener as EventListener);
  }
  fire(type: "open" | "close" | "message", fields: object = {}) {
    this.#events.dispatchEvent(Object.assign(new Event(type), fields));
  }
  deliver(frame: object) {
    this.fire("message", { data: JSON.stringify(frame) });
  }
  /** The response to the newest call. */
  answer(result: object) {
    return { id: this.sent.at(-1)?.id, result };
  }
}

/** Makes a client on fake timers. Its HTTP probe is answered with `probeStatus` and `probeBody`. */
export function testClient(probeStatus = 503, probeBody = "") {
  vi.useFakeTimers();
  vi.stubGlobal("fetch", async () => ({ status: probeStatus, json: async () => JSON.parse(probeBody) }));
  const sockets: TestSocket[] = [];
  const socket = () => sockets.at(-1) as TestSocket;
  const openSocket = () => {
    sockets.push(new TestSocket());
    return socket();
  };
  const client = new KeelClient({ url: "http://keel.test", openSocket });
  onTestFinished(() => client.close());
  const dropAndReturn = (code = 1006) => {
    socket().fire("close", { code });
    vi.advanceTimersToNextTimer();
    socket().fire("open");
  };
  return { client, socket, sockets, dropAndReturn };
}
