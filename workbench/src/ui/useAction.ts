import { useState } from "react";
import { messageOf } from "../rpc/client";

interface Action {
  busy: boolean;
  error?: string;
  run: (work: () => Promise<unknown>) => void;
}

/** For work whose failure is shown beside the control that started it. */
export function useAction(): Action {
  const [status, setStatus] = useState<Omit<Action, "run">>({ busy: false });
  const run = (work: () => Promise<unknown>) => {
    setStatus({ busy: true });
    work().then(
      () => setStatus({ busy: false }),
      (error) => setStatus({ busy: false, error: messageOf(error) }),
    );
  };
  return { ...status, run };
}
