import type { Event } from "@protocol";
import { flushSync } from "react-dom";
import { create } from "zustand";
import { Refusal, rpc } from "../rpc/client";
import { fold, NOTHING_LIVE, type Timeline } from "./timeline";
import { complain } from "./ui";

interface View {
  /** Of the session on screen. Null while it loads. */
  timeline: Timeline | null;
  /** Why belay would not show it. A lost connection has its own banner. */
  refusal: Refusal | null;
  olderSeq: number | null;
  /** The last change put items at the start, so the list keeps its distance from the end. */
  prepended: boolean;
  /** Folds that the user opened or closed. They outlive a row that scrolls out of the list. */
  folds: Record<number, boolean>;
}

const EMPTY: View = { timeline: null, refusal: null, olderSeq: null, prepended: false, folds: {} };
const FRAME_MS = 16;
const LONGEST_WAIT_MS = 250;

export const useView = create<View>(() => EMPTY);

interface Following {
  id: string;
  subscribed: boolean;
  paging: boolean;
  inbox: Event[];
}

let following: Following | null = null;

let settled = Promise.resolve();

/** Puts a session on screen, or catches up with the one that is there after a lost connection. */
export function follow(id: string | null): void {
  settled = load(id);
}

/** Resolves once the session on screen gets live events, or has failed to load. */
export function followed(): Promise<void> {
  return settled;
}

async function load(id: string | null): Promise<void> {
  const previous = following?.id;
  const mine: Following | null = id === null ? null : { id, subscribed: false, paging: false, inbox: [] };
  following = mine;
  if (previous !== id) {
    useView.setState(EMPTY);
    if (previous) void unsubscribe(previous);
  }
  if (!mine) return;
  const session_id = mine.id;
  try {
    // Events of an earlier subscription, which a desktop reload leaves behind, would skip ahead of the replay.
    const [state] = await Promise.all([rpc.call("session.get", { session_id }), unsubscribe(session_id)]);
    if (following !== mine) return;
    let timeline = useView.getState().timeline;
    if (!timeline) {
      const page = await rpc.call("session.timeline", { session_id, before_seq: state.seq + 1 });
      if (following !== mine) return;
      timeline = { state, items: page.items, seq: state.seq, live: NOTHING_LIVE };
      useView.setState({ olderSeq: page.next_before_seq });
    }
    useView.setState({ timeline: { ...timeline, state, live: NOTHING_LIVE }, refusal: null });
    mine.subscribed = true;
    await rpc.call("session.subscribe", { session_id, after_seq: timeline.seq, detail: "full", state: true });
  } catch (error) {
    if (following === mine && error instanceof Refusal) useView.setState({ refusal: error });
  }
}

/** A subscription that is already gone, with its session or its connection, is no failure. */
function unsubscribe(session_id: string): Promise<unknown> {
  return rpc.call("session.unsubscribe", { session_id }).catch(() => {});
}

let lastDrawMs = 0;

/** Draws a burst of events once, and less often when drawing is slow, which leaves time for typing. */
export function receive(event: Event): void {
  const mine = following;
  if (!mine?.subscribed || event.session_id !== mine.id) return;
  // A notice outside the log says that the session or this subscription has failed.
  if (event.type === "notice" && event.seq === undefined) complain(event.text);
  if (mine.inbox.push(event) > 1) return;
  setTimeout(
    () => {
      const { timeline } = useView.getState();
      if (following !== mine || !timeline) return;
      const start = performance.now();
      flushSync(() => useView.setState({ timeline: fold(timeline, mine.inbox.splice(0)), prepended: false }));
      lastDrawMs = performance.now() - start;
    },
    Math.min(FRAME_MS + 2 * lastDrawMs, LONGEST_WAIT_MS),
  );
}

export async function loadOlder(): Promise<void> {
  const mine = following;
  const before_seq = useView.getState().olderSeq;
  if (!mine || mine.paging || before_seq === null) return;
  mine.paging = true;
  try {
    const page = await rpc.call("session.timeline", { session_id: mine.id, before_seq });
    const { timeline } = useView.getState();
    if (following !== mine || !timeline) return;
    useView.setState({
      timeline: { ...timeline, items: [...page.items, ...timeline.items] },
      olderSeq: page.next_before_seq,
      prepended: true,
    });
  } finally {
    mine.paging = false;
  }
}

export function useFold(seq: number, openByDefault: boolean): [boolean, () => void] {
  const open = useView((view) => view.folds[seq]) ?? openByDefault;
  return [open, () => useView.setState(({ folds }) => ({ folds: { ...folds, [seq]: !open } }))];
}
