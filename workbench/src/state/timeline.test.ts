import type { Event, Item, SessionState } from "@protocol";
import { expect, test } from "vitest";
import { fold, LIVE_OUTPUT_CHARS, NOTHING_LIVE, standing, type Timeline } from "./timeline";

const empty: Timeline = { state: { seq: 0 } as SessionState, items: [], seq: 0, live: NOTHING_LIVE };
const after = (...events: object[]) =>
  fold(
    empty,
    events.map((event) => ({ at: 7, ...event }) as Event),
  );
const proposed = { seq: 1, type: "tool.proposed", call_id: 1, started_at: null, result: null };

test("a call and its result are one item", () => {
  const { items, live } = after(
    proposed,
    { seq: 2, type: "tool.started", call_id: 1 },
    { type: "tool.output", call_id: 1, text: "so far" },
    { seq: 3, type: "tool.finished", call_id: 1, result: { status: "ok" } },
  );
  expect(items).toMatchObject([{ kind: "tool", seq: 1, started_at: 7, result: { status: "ok" } }]);
  expect(live.output).toEqual({});
  expect(empty.items).toEqual([]);
});

test("a replayed event changes nothing", () => {
  expect(after(proposed, proposed).items).toHaveLength(1);
});

test("the whole reply replaces its deltas, and an empty one makes no item", () => {
  const delta = { type: "text.delta", text: "a" };
  expect(after(delta, { type: "stream.reset" }, delta, delta).live.text).toBe("aa");
  expect(after(delta, { seq: 1, type: "message", text: "", thinking: "" })).toMatchObject({
    items: [],
    live: { text: "" },
  });
});

test("live output keeps only its end", () => {
  const output = (text: string) => ({ type: "tool.output", call_id: 1, text });
  const kept = after(proposed, output("x".repeat(LIVE_OUTPUT_CHARS)), output("end")).live.output[1];
  expect(kept).toBe(`${"x".repeat(LIVE_OUTPUT_CHARS - 3)}end`);
});

test("an older state never replaces a newer one", () => {
  expect(after({ type: "state", state: { seq: 5 } }, { type: "state", state: { seq: 4 } }).state.seq).toBe(5);
});

test("a rewind hides what it took back, until it is undone", () => {
  const said = (seq: number) => ({ seq, kind: "user" }) as Item;
  const rewind = (seq: number, conversation_seq: number | null) =>
    ({ seq, kind: "rewind", conversation_seq }) as Item;
  const seqs = (...items: Item[]) => standing(items).map((item) => item.seq);
  expect(seqs(said(1), said(2), rewind(3, 1), said(4))).toEqual([1, 3, 4]);
  expect(seqs(said(1), said(2), rewind(3, 1), rewind(4, 2))).toEqual([1, 2, 4]);
  expect(seqs(said(1), rewind(2, null))).toEqual([1, 2]);
  expect(seqs(said(1), rewind(2, 0))).toEqual([2]);
});
