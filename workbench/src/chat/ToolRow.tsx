import type { CallDetail, ToolCall } from "@protocol";
import {
  BookOpen,
  Bot,
  FilePlus,
  FileText,
  Globe,
  Pencil,
  Plug,
  Search,
  SquareTerminal,
  Wrench,
} from "lucide-react";
import { useMemo, useState } from "react";
import { Code } from "../code/Code";
import { Patch, Stats } from "../code/Patch";
import { patchLines } from "../code/lines";
import { formatDuration, revealHidden } from "../format";
import { useStrings } from "../i18n";
import { rpc } from "../rpc/client";
import { useConnection } from "../state/connection";
import { attempt, selectSession } from "../state/ui";
import { useFold, useView } from "../state/view";
import { Button, Spinner } from "../ui/controls";
import { useNow } from "../ui/useNow";
import { Fold } from "./Fold";
import { Output } from "./Output";

const SHORT_TITLE_CHARS = 40;

const ICONS = new Map([
  ["bash", <SquareTerminal />],
  ["read", <FileText />],
  ["write", <FilePlus />],
  ["edit", <Pencil />],
  ["search", <Search />],
  ["skill", <BookOpen />],
  ["task", <Bot />],
  ["web_fetch", <Globe />],
  ["web_search", <Globe />],
]);

export function ToolRow({ call }: { call: ToolCall }) {
  const t = useStrings();
  const { call_id, tool, result } = call;
  const output = useView((view) => view.timeline?.live.output[call_id]);
  const asking = useView((view) => view.timeline?.state.approvals.some((asked) => asked.call_id === call_id));
  const interrupted = useView((view) => view.timeline?.state.status === "needs_recovery");
  const connected = useConnection((connection) => connection.server !== null);
  const running = !result && call.started_at !== null && !interrupted;
  const diff = result && !result.truncated ? result.diff : null;
  const [open, toggle] = useFold(call_id, Boolean(output ?? diff) || result?.status === "error");

  const icon = ICONS.get(tool) ?? (tool.startsWith("mcp__") ? <Plug /> : <Wrench />);
  let badge: [text: string, colour: string] | undefined;
  if (result && result.status !== "ok") {
    const colour = {
      error: "red",
      unknown: "amber",
      cancelled: "",
      denied_by_policy: "",
      denied_by_user: "",
    };
    badge = [t.toolStatus[result.status], colour[result.status]];
  } else if (!result && asking) badge = [t.status.needs_approval, "amber"];
  else if (!result && call.started_at === null) badge = [t.toolStatus.waiting, ""];
  else if (!result && interrupted) badge = [t.toolStatus.unknown, "amber"];

  const summary = (
    <>
      {running ? <Spinner /> : icon}
      {t.tools.get(tool) ?? tool.replace(/^mcp__/, "").replace("__", " / ")}
      <code className="clip">{revealHidden(call.title)}</code>
      {diff && <DiffStats diff={diff} />}
      {badge && <span className={`badge ${badge[1]}`}>{badge[0]}</span>}
      {running && connected && <Elapsed since={call.started_at!} />}
      {result && result.duration_ms > 0 && <span className="meta">{formatDuration(result.duration_ms)}</span>}
    </>
  );
  return (
    <>
      <Fold open={open} onToggle={toggle} summary={summary}>
        <Details call={call} liveOutput={output} />
      </Fold>
      {call.agent_session_id && <AgentCard call={call} sessionId={call.agent_session_id} running={running} />}
    </>
  );
}

function Elapsed({ since }: { since: number }) {
  const seconds = Math.floor((useNow(1000) - since) / 1000);
  return seconds > 0 && <span className="meta">{formatDuration(seconds * 1000).replace(".0", "")}</span>;
}

function DiffStats({ diff }: { diff: string }) {
  const lines = useMemo(() => patchLines(diff), [diff]);
  const count = (kind: string) => lines.filter((line) => line.kind === kind).length;
  return <Stats added={count("added")} removed={count("removed")} />;
}

/** A command as the shell will read it, and other arguments as indented JSON. */
function readableInput(tool: string, input: string): { code: string; language: string } {
  try {
    const parsed = JSON.parse(input) as { command?: unknown };
    if (tool === "bash" && typeof parsed.command === "string")
      return { code: parsed.command, language: "bash" };
    return { code: JSON.stringify(parsed, null, 2), language: "json" };
  } catch {
    return { code: input, language: "" };
  }
}

function Details({ call, liveOutput }: { call: ToolCall; liveOutput?: string }) {
  const t = useStrings();
  const session_id = useView((view) => view.timeline?.state.session_id ?? "");
  const [whole, setWhole] = useState<CallDetail>();
  const { call_id, tool, result } = call;
  const diff = whole?.diff ?? result?.diff;
  const input = readableInput(tool, whole?.input ?? call.input);
  const output = whole?.output ?? result?.output ?? liveOutput;

  // The preview of long arguments has lost its middle.
  const cut = input.language === "" || result?.truncated;
  const repeatsTitle = input.code === call.title && input.code.length <= SHORT_TITLE_CHARS;

  async function loadMore() {
    const page = await rpc.call("call.get", { session_id, call_id, offset: whole?.next_offset ?? undefined });
    setWhole({ ...page, output: (whole?.output ?? "") + page.output });
  }

  return (
    <div className="card">
      {diff ? (
        <Patch patch={diff} path={call.title} />
      ) : (
        <>
          {!(repeatsTitle && output !== undefined) && (
            <Code code={revealHidden(input.code)} language={input.language} />
          )}
          {output !== undefined && <Output text={output} tail={!result} />}
        </>
      )}
      {(whole ? whole.next_offset !== null : result && cut) && (
        <Button tone="quiet" className="more" onClick={() => attempt(loadMore())}>
          {t.chat.showMore}
        </Button>
      )}
    </div>
  );
}

function AgentCard({ call, sessionId, running }: { call: ToolCall; sessionId: string; running: boolean }) {
  const t = useStrings().chat;
  const progress = useView((view) => view.timeline?.live.agents[call.call_id]);
  const live = running ? progress : undefined;
  return (
    <div className="card agent">
      <div className="grow">
        <strong>{live ? `${live.agent} · ${t.steps(live.steps)}` : t.subAgent}</strong>
        <p className="clip">{live?.activity ?? call.result?.output ?? t.working}</p>
      </div>
      <Button onClick={() => selectSession(sessionId)}>{t.openAgent}</Button>
    </div>
  );
}
