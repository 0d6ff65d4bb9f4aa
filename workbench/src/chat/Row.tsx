import type { Item } from "@protocol";
import {
  CircleAlert,
  CornerDownRight,
  FileDiff,
  FoldVertical,
  GitFork,
  Info,
  ListChecks,
  Paperclip,
  SquareTerminal,
  Undo2,
} from "lucide-react";
import { memo } from "react";
import { formatCost, formatDuration, formatTokens } from "../format";
import { useStrings } from "../i18n";
import { PlanSteps, planProgress } from "../panel/PlanTab";
import { rpc } from "../rpc/client";
import { openRewind } from "../session/openRewind";
import { usePrefs } from "../state/prefs";
import { attempt } from "../state/ui";
import { useFold, useView } from "../state/view";
import { Button, CopyButton, ErrorText, IconButton } from "../ui/controls";
import { LongText } from "../ui/LongText";
import { Sentence } from "../ui/Sentence";
import { Fold } from "./Fold";
import { Thinking } from "./live";
import { Markdown } from "./Markdown";
import { Output } from "./Output";
import { ToolRow } from "./ToolRow";

/** A longer prompt scrolls inside its bubble. */
const LONG_PROMPT_CHARS = 2000;

type Of<K extends Item["kind"]> = { item: Extract<Item, { kind: K }> };

export const Row = memo(function Row({ item, last }: { item: Item; last: boolean }) {
  switch (item.kind) {
    case "user":
      return <UserRow item={item} />;
    case "assistant":
      return <ThoughtRow item={item} />;
    case "tool":
      return <ToolRow call={item} />;
    case "plan":
      return <PlanRow item={item} />;
    case "notice":
      return <NoticeRow item={item} />;
    case "compaction":
      return <CompactionRow item={item} />;
    case "rewind":
      return <RewindRow item={item} last={last} />;
    case "shell":
      return <ShellRow item={item} />;
    case "turn_end":
      return <TurnEndRow item={item} last={last} />;
  }
});

function UserRow({ item }: Of<"user">) {
  const t = useStrings();
  const rewindable = useView((view) => !item.steered && !view.timeline?.state.parent_id);
  const long = item.text.length > LONG_PROMPT_CHARS;
  const rewind = (fork: boolean) => openRewind({ turnId: item.turn_id, fork });
  return (
    <>
      <div className="row-actions">
        <CopyButton text={item.text} />
        {rewindable && <IconButton icon={GitFork} label={t.rewind.forkHere} onClick={() => rewind(true)} />}
        {rewindable && <IconButton icon={Undo2} label={t.rewind.here} onClick={() => rewind(false)} />}
      </div>
      <div className="bubble">
        {item.steered && (
          <small>
            <CornerDownRight /> {t.chat.steered}
          </small>
        )}
        <p className={long ? "plain long" : "plain"} tabIndex={long ? 0 : undefined}>
          <LongText text={item.text} />
        </p>
        {item.attachments.map((name, index) => (
          <small key={index}>
            <Paperclip /> {name}
          </small>
        ))}
      </div>
    </>
  );
}

function ThoughtRow({ item }: Of<"assistant">) {
  const [open, toggle] = useFold(item.seq, false);
  return <Thinking text={item.thinking} open={open} onToggle={toggle} />;
}

function PlanRow({ item }: Of<"plan">) {
  const t = useStrings().plan;
  const { done, total } = planProgress(item.steps);
  const [open, toggle] = useFold(item.seq, done === 0);
  const summary = (
    <>
      <ListChecks />
      {t.updated}
      <span className="meta">{t.progress(done, total)}</span>
    </>
  );
  return (
    <Fold open={open} onToggle={toggle} summary={summary}>
      <div className="aside">
        <PlanSteps steps={item.steps} />
      </div>
    </Fold>
  );
}

function NoticeRow({ item }: Of<"notice">) {
  return (
    <p className={`callout ${item.level}`}>
      {item.level === "info" ? <Info /> : <CircleAlert />}
      <Sentence text={item.text} />
    </p>
  );
}

function CompactionRow({ item }: Of<"compaction">) {
  const t = useStrings().chat;
  const [open, toggle] = useFold(item.seq, false);
  const summary = (
    <>
      <FoldVertical />
      {t.compacted}
      <span className="meta">
        {formatTokens(item.tokens_before)} → {formatTokens(item.tokens_after)}
      </span>
    </>
  );
  return (
    <Fold open={open} onToggle={toggle} summary={summary}>
      <div className="aside">
        <p>{t.compaction[item.method](item.removed, item.kept)}</p>
        {item.summary && <Markdown text={item.summary} />}
      </div>
    </Fold>
  );
}

function RewindRow({ item, last }: Of<"rewind"> & { last: boolean }) {
  const t = useStrings();
  const session_id = useView((view) => view.timeline?.state.session_id ?? "");
  return (
    <p className="callout info">
      <Undo2 />
      <Sentence text={item.text} />
      {last && (
        <Button
          className="link"
          onClick={() => attempt(rpc.call("session.rewind", { session_id, undo: true }))}
        >
          {t.rewind.undo}
        </Button>
      )}
    </p>
  );
}

function ShellRow({ item }: Of<"shell">) {
  const t = useStrings();
  const [open, toggle] = useFold(item.seq, true);
  const summary = (
    <>
      <SquareTerminal />
      {t.chat.youRan}
      <code className="clip">{item.command}</code>
      {item.failed && <span className="badge red">{t.toolStatus.error}</span>}
    </>
  );
  return (
    <Fold open={open} onToggle={toggle} summary={summary}>
      <div className="card">
        <Output text={item.output} />
      </div>
    </Fold>
  );
}

function TurnEndRow({ item, last }: Of<"turn_end"> & { last: boolean }) {
  const t = useStrings();
  const { input_tokens, cache_read_tokens, cache_write_tokens, output_tokens, cost_usd } = item.usage;
  const facts = [
    item.status === "completed" ? t.chat.worked(formatDuration(item.duration_ms)) : t.turnStatus[item.status],
    t.chat.tokens(formatTokens(input_tokens + cache_read_tokens + cache_write_tokens + output_tokens)),
    cost_usd ? formatCost(cost_usd) : "",
  ];
  return (
    <>
      {item.status === "failed" && <ErrorText>{item.error}</ErrorText>}
      <div className="turn-end">
        <span title={item.error ?? undefined}>{facts.filter(Boolean).join(" · ")}</span>
        {item.text && <CopyButton text={item.text} />}
        {last && (
          <IconButton
            icon={FileDiff}
            label={t.diff.review}
            onClick={() => usePrefs.setState({ panel: "diff" })}
          />
        )}
      </div>
    </>
  );
}
