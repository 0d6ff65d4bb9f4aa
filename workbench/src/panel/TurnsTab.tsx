import type { SessionState } from "@protocol";
import { GitFork, History, Undo2 } from "lucide-react";
import { VList } from "virtua";
import { formatCost, opening } from "../format";
import { useStrings } from "../i18n";
import { useQuery } from "../rpc/useQuery";
import { openRewind } from "../session/openRewind";
import { Empty, ErrorText, IconButton } from "../ui/controls";
import { useLastChange } from "./useLastChange";

export function TurnsTab({ state }: { state: SessionState }) {
  const t = useStrings();
  const { data, error } = useQuery("turn.list", { session_id: state.session_id }, useLastChange());
  if (!data) return <ErrorText>{error}</ErrorText>;
  if (data.turns.length === 0) return <Empty icon={History}>{t.panel.noTurns}</Empty>;
  const time = new Intl.DateTimeFormat(t.locale, { dateStyle: "medium", timeStyle: "short" });
  return (
    <VList data={data.turns.toReversed()}>
      {({ turn_id: turnId, prompt, started_at, status, usage, changed_files, rewound }) => (
        <div key={turnId} className="turn">
          <div className="grow">
            <p className="clip">{rewound ? <s>{opening(prompt)}</s> : opening(prompt)}</p>
            <small>
              {[
                time.format(started_at),
                rewound ? t.panel.rewound : t.turnStatus[status ?? "open"],
                changed_files && t.panel.changedFiles,
                usage.cost_usd && formatCost(usage.cost_usd),
              ]
                .filter(Boolean)
                .join(" · ")}
            </small>
          </div>
          {!rewound && !state.parent_id && (
            <>
              <IconButton
                icon={GitFork}
                label={t.rewind.forkHere}
                onClick={() => openRewind({ turnId, fork: true })}
              />
              <IconButton icon={Undo2} label={t.rewind.here} onClick={() => openRewind({ turnId })} />
            </>
          )}
        </div>
      )}
    </VList>
  );
}
