import type { Item } from "@protocol";
import { ArrowDown } from "lucide-react";
import { useEffect, useLayoutEffect, useMemo, useRef, useState } from "react";
import { Virtualizer } from "virtua";
import { useStrings } from "../i18n";
import { standing } from "../state/timeline";
import { attempt } from "../state/ui";
import { loadOlder, useView } from "../state/view";
import { IconButton } from "../ui/controls";
import "./chat.css";
import { Row } from "./Row";
import { Tail } from "./Tail";

const NO_ITEMS: Item[] = [];
const AT_END_PX = 32;
const LOAD_AHEAD_PX = 1200;
/** A scroll this soon after a wheel, key or touch is the user's, and not the list settling. */
const GESTURE_MS = 500;

/** The plan tool's own row would only repeat the plan that follows it. */
function worthARow(item: Item): boolean {
  return !(item.kind === "tool" && item.tool === "plan" && item.result?.status === "ok");
}

export function Chat() {
  const t = useStrings();
  const items = useView((view) => view.timeline?.items ?? NO_ITEMS);
  const prepended = useView((view) => view.prepended);
  const rows = useMemo(() => [...standing(items).filter(worthARow), null], [items]);
  const lastPrompt = rows.findLast((row) => row?.kind === "user")?.seq;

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
    if (rows.length < 30 || (!pinned.current && scroller.current?.scrollTop === 0)) attempt(loadOlder());
  }, [rows]);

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
          {(item, index) => (
            <div key={item?.seq ?? "tail"} className={`row ${item ? `row-${item.kind}` : "row-tail"}`}>
              {item ? <Row item={item} last={index === rows.length - 2} /> : <Tail />}
            </div>
          )}
        </Virtualizer>
      </div>
      {away && <IconButton className="to-end" icon={ArrowDown} label={t.chat.toEnd} onClick={toEnd} />}
    </div>
  );
}
