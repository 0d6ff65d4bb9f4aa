import type { Job, PlanStep, SessionState } from "@protocol";
import { Circle, CircleCheck, CircleDot, CircleSlash, CircleStop, ListChecks } from "lucide-react";
import { useState } from "react";
import { Fold } from "../chat/Fold";
import { Output } from "../chat/Output";
import { useStrings } from "../i18n";
import { rpc } from "../rpc/client";
import { useQuery } from "../rpc/useQuery";
import { attempt } from "../state/ui";
import { Empty, IconButton } from "../ui/controls";
import { useNow } from "../ui/useNow";

const STEP_ICONS = {
  pending: Circle,
  in_progress: CircleDot,
  completed: CircleCheck,
  cancelled: CircleSlash,
};
const JOB_POLL_MS = 1000;

export function planProgress(steps: PlanStep[]): { done: number; total: number } {
  return {
    done: steps.filter((step) => step.status === "completed").length,
    total: steps.filter((step) => step.status !== "cancelled").length,
  };
}

export function PlanSteps({ steps }: { steps: PlanStep[] }) {
  const t = useStrings().plan;
  return (
    <ol className="steps">
      {steps.map(({ text, status }, index) => {
        const Icon = STEP_ICONS[status];
        return (
          <li key={index} className={status}>
            <Icon role="img" aria-label={t.status[status]} />
            <span>{text}</span>
          </li>
        );
      })}
    </ol>
  );
}

export function PlanTab({ state }: { state: SessionState }) {
  const t = useStrings().plan;
  const { done, total } = planProgress(state.plan);
  if (state.plan.length + state.jobs.length === 0) return <Empty icon={ListChecks}>{t.none}</Empty>;
  return (
    <div className="panel-page">
      {state.plan.length > 0 && (
        <>
          <h2>{t.progress(done, total)}</h2>
          <progress value={done} max={total || 1} aria-label={t.progress(done, total)} />
          <PlanSteps steps={state.plan} />
        </>
      )}
      {state.jobs.length > 0 && <h2>{t.jobs}</h2>}
      {state.jobs.map((job) => (
        <JobRow key={job.job_id} session_id={state.session_id} job={job} />
      ))}
    </div>
  );
}

interface JobProps {
  session_id: string;
  job: Job;
}

function JobRow({ session_id, job }: JobProps) {
  const t = useStrings();
  const [open, setOpen] = useState(false);
  const summary = (
    <>
      <code className="clip">{job.title}</code>
      <span className={job.ended ? "badge" : "badge green"}>{job.ended ?? t.status.running}</span>
    </>
  );
  return (
    <div className="job">
      <div className="grow">
        <Fold open={open} onToggle={() => setOpen(!open)} summary={summary}>
          <JobOutput session_id={session_id} job={job} />
        </Fold>
      </div>
      {!job.ended && (
        <IconButton
          icon={CircleStop}
          label={t.plan.stopJob}
          onClick={() => attempt(rpc.call("job.stop", { session_id, job_id: job.job_id }))}
        />
      )}
    </div>
  );
}

function JobOutput({ session_id, job }: JobProps) {
  const now = useNow(JOB_POLL_MS);
  const { data, error } = useQuery("job.output", { session_id, job_id: job.job_id }, job.ended ?? now);
  return (
    <div className="card">
      <Output text={data?.output ?? error ?? ""} tail />
    </div>
  );
}
