import { expect, test } from "vitest";
import { SessionStore } from "./session-store.ts";
import { testClient } from "./testing.ts";

const row = (id: string, seq: number, fields: object = {}) => ({ id, seq, turnId: "t", ...fields });
const view = (fields: object = {}) => ({ seq: 5, turns: [], rows: [], prompts: [], diagnostics: [], ...fields });
const patch = (fromSeq: number, fields: object) => ({
  method: "session.patch",
  params: { sessionId: "s", fromSeq, seq: fromSeq + 1, ...fields },
});
const delta = (offset: number, text: string, sessionId = "s") => ({
  method: "session.delta",
  params: { sessionId, turnId: "t", rowId: "r", kind: "assistant", offset, text },
});

function follow(first: object = view()) {
  const rig = testClient();
  const store = new SessionStore(rig.client, "s");
  const leave = store.subscribe(() => {});
  rig.socket().fire("open");
  rig.socket().deliver(rig.socket().answer({ view: first, live: [] }));
  return { ...rig, store, leave, texts: () => store.getState().live.map((entry) => entry.text) };
}

test("deltas follow on by UTF-8 offset, and offset 0 starts anew", () => {
  const { socket, texts } = follow();
  socket().deliver([delta(0, "é"), delta(2, "🚢"), delta(0, "other", "another session"), delta(6, "!")]);
  expect(texts()).toEqual(["é🚢!"]);
  socket().deliver(delta(0, "again"));
  expect(texts()).toEqual(["again"]);
});

test("a reconnect resumes from seq, and a delta in the result's own frame is kept", () => {
  const { socket, store, texts, dropAndReturn } = follow();
  socket().deliver([patch(5, { rows: [row("a", 6)] }), delta(0, "he")]);
  dropAndReturn();
  expect(socket().sent).toMatchObject([{ method: "session.subscribe", params: { afterSeq: 6 } }]);
  const missed = patch(6, { rows: [row("b", 7)] }).params;
  socket().deliver([socket().answer({ patch: missed, live: [delta(0, "hell").params] }), delta(4, "o")]);
  expect(texts()).toEqual(["hello"]);
  expect(store.getState().view?.rows.map(({ id }) => id)).toEqual(["a", "b"]);
});

test("a seeded view is resumed from, and never replaces a subscription's", () => {
  const { client, socket } = testClient();
  const store = new SessionStore(client, "s");
  store.seed(view() as never);
  store.subscribe(() => {});
  socket().fire("open");
  expect(socket().sent).toMatchObject([{ method: "session.subscribe", params: { afterSeq: 5 } }]);

  const followed = follow(view({ seq: 9 })).store;
  followed.seed(view() as never);
  expect(followed.getState().view?.seq).toBe(9);
});

test.each([
  ["delta", delta(3, "late")],
  ["patch", patch(9, { rows: [row("late", 10)] })],
])("a %s after a gap is dropped and causes one new subscription", (_, late) => {
  const { socket, store } = follow();
  const before = store.getState();
  socket().deliver([late, late]);
  expect(store.getState()).toBe(before);
  expect(socket().sent.slice(1)).toMatchObject([{ method: "session.subscribe", params: { afterSeq: 5 } }]);
});

test.each([
  ["a running tool row keeps", { rows: [row("r", 6, { status: "running" })] }, ["text"]],
  ["a final row ends", { rows: [row("r", 6)] }, []],
  ["a stopped turn ends", { turns: [{ id: "t", seq: 1, status: "aborted" }] }, []],
])("%s its live entry", (_, change, left) => {
  const { socket, texts } = follow();
  socket().deliver([delta(0, "text"), patch(5, change)]);
  expect(texts()).toEqual(left);
});

test("an older page goes in front, is fetched once, and undoes no patch", async () => {
  const { socket, store } = follow(view({ rows: [row("b", 4)], before: "cursor" }));
  const loads = [store.loadOlder(), store.loadOlder()];
  socket().deliver(patch(5, { rows: [row("b", 4, { text: "new" })] }));
  socket().deliver(socket().answer(view({ rows: [row("a", 2), row("b", 4, { text: "old" })], before: null })));
  await Promise.all(loads);
  expect(socket().sent).toHaveLength(2);
  expect(store.getState().view).toMatchObject({ before: null, rows: [{ id: "a" }, { id: "b", text: "new" }] });
});

test("the last listener to leave ends the subscription", () => {
  const { socket, leave, dropAndReturn } = follow();
  leave();
  expect(socket().sent.at(-1)?.method).toBe("session.unsubscribe");
  dropAndReturn();
  expect(socket().sent).toEqual([]);
});

test("an erased row replaces the one that is held, and stays out if it lies before the page", async () => {
  const { socket, store } = follow(view({ before: "3", rows: [row("held", 4, { text: "secret" })] }));
  const paging = store.loadOlder();
  const stale = socket().answer(view({ before: null, rows: [row("old", 2, { text: "secret" })] }));
  const rows = [row("old", 2, { erased: true }), row("held", 4, { erased: true })];
  socket().deliver(patch(5, { rows, prompts: [{ id: "p", rowId: "old" }] }));
  expect(store.getState().view).toMatchObject({ rows: [rows[1]], prompts: [] });

  const asked = socket().sent.length;
  socket().deliver(stale);
  await expect.poll(() => socket().sent.length).toBe(asked + 1);
  socket().deliver(socket().answer(view({ seq: 6, before: null, rows: [rows[0]] })));
  await paging;
  expect(store.getState().view?.rows).toEqual(rows);
});

test("an erasure that comes with a resumed subscription also outdates a page on its way", async () => {
  const { socket, store, dropAndReturn } = follow(view({ before: "3", rows: [row("held", 4)] }));
  const paging = store.loadOlder();
  dropAndReturn();
  const rows = [row("old", 2, { erased: true })];
  socket().deliver([
    socket().answer({ patch: patch(5, { rows }).params, live: [] }),
    { id: socket().sent[0]?.id, result: view({ before: null, rows: [row("old", 2, { text: "secret" })] }) },
  ]);
  await expect.poll(() => socket().sent).toHaveLength(3);
  socket().deliver(socket().answer(view({ seq: 6, before: null, rows })));
  await paging;
  expect(store.getState().view?.rows[0]).toEqual(rows[0]);
});

test("a subscription that the server's trouble refused is made again when that ends", () => {
  const { socket, store, dropAndReturn } = follow();
  dropAndReturn();
  socket().deliver({ id: socket().sent[0]?.id, error: { message: "No database.", data: { code: "unavailable" } } });
  socket().deliver({ method: "server.status", params: {} });
  socket().deliver(socket().answer({ live: [] }));
  expect(store.getState().error).toBeUndefined();
});
