import type { Event, Item, SessionState, ToolCall } from "@protocol";

/** What is on screen but not in the log. */
export interface Live {
  text: string;
  thinking: string;
  retry: Extract<Event, { type: "retry" }> | null;
  compacting: boolean;
  /** By call. */
  output: Record<number, string>;
  agents: Record<number, Extract<Event, { type: "agent.progress" }>>;
}

export interface Timeline {
  state: SessionState;
  items: Item[];
  /** The last durable event that `items` includes. */
  seq: number;
  live: Live;
}

export const LIVE_OUTPUT_CHARS = 16_000;

const NO_REPLY = { text: "", thinking: "", retry: null, compacting: false };
export const NOTHING_LIVE: Live = { ...NO_REPLY, output: {}, agents: {} };

/** Mirrors `fold_event` in the protocol crate. An event that it has seen changes nothing. */
export function fold(timeline: Timeline, events: Event[]): Timeline {
  let { state, items, seq, live } = timeline;
  for (const event of events) {
    if (event.type === "state") {
      if (event.state.seq >= state.seq) state = event.state;
    } else if (event.seq === undefined) {
      live = foldLive(live, event);
    } else if (event.seq > seq) {
      seq = event.seq;
      if (items === timeline.items) items = [...items];
      foldDurable(items, event, seq);
      live = foldLive(live, event);
    }
  }
  return { state, items, seq, live };
}

function foldDurable(items: Item[], event: Event, seq: number): void {
  const update = (callId: number, change: Partial<ToolCall>) => {
    const index = items.findLastIndex((item) => item.seq === callId);
    const item = items[index];
    if (item?.kind === "tool") items[index] = { ...item, ...change };
  };
  switch (event.type) {
    case "turn.started":
    case "turn.steered":
      return void items.push({ ...event, seq, kind: "user" });
    case "message":
      if (event.text || event.thinking) items.push({ ...event, seq, kind: "assistant" });
      return;
    case "tool.proposed":
      return void items.push({ ...event, seq, kind: "tool" });
    case "plan.updated":
      return void items.push({ ...event, seq, kind: "plan" });
    case "notice":
      return void items.push({ ...event, seq, kind: "notice" });
    case "compacted":
      return void items.push({ ...event, seq, kind: "compaction" });
    case "rewound":
      return void items.push({ ...event, seq, kind: "rewind" });
    case "shell":
      return void items.push({ ...event, seq, kind: "shell" });
    case "turn.ended":
      return void items.push({ ...event, seq, kind: "turn_end" });
    case "tool.started":
      return update(event.call_id, { started_at: event.at });
    case "tool.finished":
      return update(event.call_id, { result: event.result });
    case "agent.started":
      return update(event.call_id, { agent_session_id: event.agent_session_id });
  }
}

function foldLive(live: Live, event: Event): Live {
  switch (event.type) {
    case "text.delta":
      return { ...live, retry: null, compacting: false, text: live.text + event.text };
    case "thinking.delta":
      return { ...live, retry: null, compacting: false, thinking: live.thinking + event.text };
    case "stream.reset":
      return { ...live, text: "", thinking: "" };
    case "message":
      return { ...live, ...NO_REPLY };
    case "retry":
      return { ...live, retry: event };
    case "compacting":
      return { ...live, compacting: true };
    case "compacted":
    case "notice":
      return { ...live, compacting: false };
    case "tool.output": {
      const output = ((live.output[event.call_id] ?? "") + event.text).slice(-LIVE_OUTPUT_CHARS);
      return { ...live, output: { ...live.output, [event.call_id]: output } };
    }
    case "tool.finished": {
      const output = { ...live.output };
      delete output[event.call_id];
      return { ...live, output };
    }
    case "agent.progress":
      return { ...live, agents: { ...live.agents, [event.call_id]: event } };
    case "turn.ended":
      return NOTHING_LIVE;
    default:
      return live;
  }
}

/** The conversation as it stands: without what a rewind took back, unless that was undone. */
export function standing(items: Item[]): Item[] {
  const kept: Item[] = [];
  let newest = Infinity;
  for (const item of items.toReversed()) {
    if (item.seq > newest) continue;
    kept.push(item);
    if (item.kind === "rewind") newest = item.conversation_seq ?? newest;
  }
  return kept.reverse();
}
