import { expect, test, vi } from "vitest";
import { quietMs } from "./link.ts";
import { testClient } from "./testing.ts";

test("a refusal carries its code, message and details", async () => {
  const { client, socket } = testClient();
  const call = client.call("prompt.answer", { sessionId: "s", promptId: "p", decision: "allow" });
  socket().fire("open");
  socket().deliver({ id: 1, error: { message: "Too late.", data: { code: "already_settled", decision: "deny" } } });
  await expect(call).rejects.toMatchObject({
    code: "already_settled",
    message: "Too late.",
    data: { decision: "deny" },
  });
});

test("only repeatable calls are sent again after a reconnect", async () => {
  const { client, socket, dropAndReturn } = testClient();
  socket().fire("open");
  const once = client.call("turn.send", { sessionId: "s", text: "hi" });
  const repeated = client.call("turn.send", { sessionId: "s", text: "hi", clientId: "c" });
  dropAndReturn();
  await expect(once).rejects.toMatchObject({ code: "unavailable" });
  expect(socket().sent.map((call) => call.params.clientId)).toEqual(["c"]);
  socket().deliver(socket().answer({ turnId: "t" }));
  await expect(repeated).resolves.toEqual({ turnId: "t" });
});

test("a decision made offline is refused rather than sent later", async () => {
  const { client, socket } = testClient();
  socket().fire("close", { code: 1006 });
  const call = client.call("prompt.answer", { sessionId: "s", promptId: "p", decision: "allow" });
  await expect(call).rejects.toMatchObject({ code: "unavailable" });
});

test("a first call with a wrong token is refused as such, not as an unreachable server", async () => {
  const { client, socket } = testClient(401);
  const call = client.call("demo.create", {});
  socket().fire("close", { code: 1006 });
  await expect(call).rejects.toMatchObject({ code: "unauthenticated" });
});

test("a server that refuses its address says why, even to a call that would wait", async () => {
  const refusal = { code: "forbidden", message: "this server is not known as keel.test" };
  const { client, socket } = testClient(403, JSON.stringify(refusal));
  const calls = [client.call("me.get", {}), client.call("demo.create", {})];
  socket().fire("close", { code: 1006 });
  await Promise.all(calls.map((call) => expect(call).rejects.toMatchObject(refusal)));
});

test("a call that closed the socket by its size is not sent again", async () => {
  const { client, socket, dropAndReturn } = testClient();
  socket().fire("open");
  const large = client.call("turn.send", { sessionId: "s", text: "x".repeat(999), clientId: "c" });
  client.call("me.get", {}).catch(() => {});
  dropAndReturn(1009);
  await expect(large).rejects.toMatchObject({ code: "too_large" });
  expect(socket().sent.map((call) => call.method)).toEqual(["me.get"]);
});

test("a silent peer is pinged, and dropped only if it stays silent", () => {
  const { client, socket } = testClient();
  socket().fire("open");
  vi.advanceTimersByTime(quietMs);
  expect(socket().sent).toMatchObject([{ method: "ping" }]);
  socket().deliver(socket().answer({}));
  vi.advanceTimersByTime(quietMs);
  expect(client.status).toBe("online");
  vi.advanceTimersByTime(quietMs);
  expect(client.status).toBe("offline");
});

test("a socket that is still taking a large message is dropped only once it takes no more", () => {
  const { client, socket } = testClient();
  socket().fire("open");
  for (let left = 5; left > 0; left--) {
    socket().bufferedAmount = left << 20;
    vi.advanceTimersByTime(quietMs);
    expect(client.status).toBe("online");
  }
  vi.advanceTimersByTime(quietMs);
  expect(client.status).toBe("offline");
});

test("waits between attempts are jittered and double up to a ceiling", () => {
  const { socket } = testClient();
  const ceilings = [250, 500, 1000, 2000, 4000, 8000, 8000];
  const shares = ceilings.map((ceiling) => {
    const start = Date.now();
    socket().fire("close", { code: 1006 });
    vi.advanceTimersToNextTimer();
    return (Date.now() - start) / ceiling;
  });
  expect(shares.filter((share) => share < 0.5 || share > 1)).toEqual([]);
  expect(new Set(shares).size).toBeGreaterThan(1);
});

test.each([
  ["a close for ended credentials", 4001, 503],
  ["a refused upgrade", 1006, 401],
])("%s signs the client out for good", async (_, code, probeStatus) => {
  const { client, socket, sockets } = testClient(probeStatus);
  const call = client.call("me.get", {});
  socket().fire("close", { code });
  await expect(call).rejects.toMatchObject({ code: "unauthenticated" });
  vi.runAllTimers();
  expect([client.status, sockets.length]).toEqual(["signed_out", 1]);
});
