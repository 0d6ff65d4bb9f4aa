import type { Item } from "@protocol";
import { ArrowDown } from "lucide-react";
import { useEffect, useLayoutEffect, useMemo, useRef, useState, type ReactNode } from "react";
import { Virtualizer } from "virtua";
import { useStrings } from "../i18n";
import { attempt } from "../state/ui";
import { loadOlder, useView } from "../state/view";
import { IconButton } from "../ui/controls";
import "./chat.css";
import { Activity, LiveThinking } from "./live";
import { Markdown, MarkdownPage } from "./Markdown";
import { Row } from "./Row";
import { liveRows, loggedRows, type ChatRow } from "./rows";

const NO_ITEMS: Item[] = [];
const AT_END_PX = 32;
const LOAD_AHEAD_PX = 1200;
const FEWEST_ROWS = 30;
/** A scroll this soon after a wheel, key or touch is the user's, and not the list settling. */
const GESTURE_MS = 500;

function content(row: ChatRow, last: boolean): ReactNode {
  switch (row.kind) {
    case "item":
      return <Row item={row.item} last={last} />;
    case "page":
      return <MarkdownPage text={row.text} streaming={row.streaming} />;
    case "reply":
      return <Markdown text={row.text} streaming={row.streaming} />;
    case "thinking":
      return <LiveThinking />;
    case "activity":
      return <Activity />;
  }
}

export function Chat() {
  const t = useStrings();
  const items = useView((view) => view.timeline?.items ?? NO_ITEMS);
  const prepended = useView((view) => view.prepended);
  const thinks = useView((view) => Boolean(view.timeline?.live.thinking));
  const liveText = useView((view) => view.timeline?.live.text ?? "");
  const logged = useMemo(() => loggedRows(items), [items]);
  const rows = useMemo(() => logged.concat(liveRows(thinks, liveText)), [logged, thinks, liveText]);
  const lastPrompt = useMemo(() => items.findLast((item) => item.kind === "user")?.seq, [items]);

  const scroller = useRef<HTMLDivElement>(null);
  const pinned = useRef(true);
  const gesture = useRef({ at: -Infinity, dragging: false });
  const [away, setAway] = useState(false);

  function toEnd() {
    pinned.current = true;
    scroller.current?.scrollTo({ top: scroller.current.scrollHeight });
  }

  useLayoutEffect(() => {
    const observer = new ResizeObserver(() => pinned.current && toEnd());
    observer.observe(scroller.current!);
    observer.observe(scroller.current!.firstElementChild!);
    return () => observer.disconnect();
  }, []);

  useLayoutEffect(() => {
    if (!useView.getState().prepended) toEnd();
  }, [lastPrompt]);

  // A rewind can hide a whole page, which leaves nothing to scroll.
  useEffect(() => {
    if (logged.length < FEWEST_ROWS || (!pinned.current && scroller.current?.scrollTop === 0))
      attempt(loadOlder());
  }, [logged]);

  function onScroll(timeStamp: number) {
    const { scrollTop, scrollHeight, clientHeight } = scroller.current!;
    const byUser = gesture.current.dragging || timeStamp - gesture.current.at < GESTURE_MS;
    if (scrollHeight - scrollTop - clientHeight < AT_END_PX) pinned.current = true;
    else if (byUser) pinned.current = false;
    setAway(!pinned.current);
    if (!pinned.current && scrollTop < LOAD_AHEAD_PX) attempt(loadOlder());
  }

  const noteGesture = (event: { timeStamp: number }) => void (gesture.current.at = event.timeStamp);

  return (
    <div className="chat">
      <div
        ref={scroller}
        className="chat-scroll"
        role="region"
        aria-label={t.chat.label}
        tabIndex={0}
        onScroll={(event) => onScroll(event.timeStamp)}
        onWheel={(event) => event.deltaY < 0 && noteGesture(event)}
        onKeyDown={noteGesture}
        onTouchMove={noteGesture}
        onPointerDown={(event) => (gesture.current.dragging = event.target === event.currentTarget)}
        onPointerUp={() => (gesture.current.dragging = false)}
      >
        <Virtualizer data={rows} shift={prepended} itemSize={36} bufferSize={400}>
          {(row) => (
            <div key={row.key} className={`row row-${row.kind === "item" ? row.item.kind : row.kind}`}>
              {content(row, row === logged.at(-1))}
            </div>
          )}
        </Virtualizer>
      </div>
      {away && <IconButton className="to-end" icon={ArrowDown} label={t.chat.toEnd} onClick={toEnd} />}
    </div>
  );
}
