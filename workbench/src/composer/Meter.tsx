import type { SessionState } from "@protocol";
import { Popover } from "radix-ui";
import { formatCost, formatTokens } from "../format";
import { useStrings } from "../i18n";
import { rpc } from "../rpc/client";
import { useQuery } from "../rpc/useQuery";
import { attempt } from "../state/ui";
import { Button, ErrorText } from "../ui/controls";

export function Meter({ state }: { state: SessionState }) {
  const t = useStrings().meter;
  const percent = Math.min(
    100,
    Math.round((100 * state.context_tokens) / (state.context_window || Infinity)),
  );
  const colour = percent >= 80 ? "red" : percent >= 60 ? "amber" : "green";
  return (
    <Popover.Root>
      <Popover.Trigger asChild>
        <Button tone="quiet" title={t.title}>
          <svg className={`meter ${colour}`} viewBox="0 0 16 16" aria-hidden>
            <circle cx="8" cy="8" r="6" />
            <circle cx="8" cy="8" r="6" pathLength="100" strokeDasharray={`${percent} 100`} />
          </svg>
          {percent}%{state.usage.cost_usd !== null && ` · ${formatCost(state.usage.cost_usd)}`}
        </Button>
      </Popover.Trigger>
      <Popover.Portal>
        <Popover.Content className="popup usage" side="top" align="end" sideOffset={8} aria-label={t.title}>
          <Breakdown state={state} />
        </Popover.Content>
      </Popover.Portal>
    </Popover.Root>
  );
}

function Breakdown({ state }: { state: SessionState }) {
  const t = useStrings().meter;
  const { session_id, usage } = state;
  const context = useQuery("session.context", { session_id }, state.context_tokens);
  const fact = (name: string, value: string) => (
    <p key={name}>
      <span>{name}</span> <span>{value}</span>
    </p>
  );
  return (
    <>
      <h2>
        {t.context}
        <span>
          {formatTokens(state.context_tokens)} / {formatTokens(state.context_window)}
        </span>
      </h2>
      <ErrorText>{context.error}</ErrorText>
      {context.data?.parts.map((part) =>
        fact(t.parts.get(part.name) ?? part.name, formatTokens(part.tokens)),
      )}
      <h2>
        {t.session} <span>{usage.cost_usd === null ? t.noPrice : formatCost(usage.cost_usd)}</span>
      </h2>
      {fact(t.input, formatTokens(usage.input_tokens + usage.cache_write_tokens))}
      {fact(t.cached, formatTokens(usage.cache_read_tokens))}
      {fact(t.output, formatTokens(usage.output_tokens))}
      <Popover.Close asChild>
        <Button onClick={() => attempt(rpc.call("session.compact", { session_id }))}>{t.compact}</Button>
      </Popover.Close>
    </>
  );
}
