import { useEffect, useRef, useState } from "react";
import { useConnection } from "../state/connection";
import { messageOf, rpc, type Method, type Params, type Result } from "./client";

export interface Query<T> {
  /** The answer to these very parameters. It stays while it is being refreshed. */
  data?: T;
  error?: string;
  /** The last answer to any parameters, for lists that should not blink while the user types. */
  latest?: T;
}

/**
 * Asks again when `refresh` changes, after a reconnection, and after `invalidate`. Null asks nothing.
 * One question is open at a time, so changes that come faster than answers never pile up.
 */
export function useQuery<M extends Method>(
  method: M,
  params: Params<M> | null,
  refresh?: string | number,
): Query<Result<M>> {
  const epoch = useConnection((connection) => (connection.server ? connection.epoch : null));
  const key = params && JSON.stringify(params);
  const [answer, setAnswer] = useState<{ key: string; data?: Result<M>; error?: string }>();
  const queue = useRef(Promise.resolve());

  useEffect(() => {
    if (key === null || epoch === null) return;
    let wanted = true;
    queue.current = queue.current.then(async () => {
      try {
        if (wanted) setAnswer({ key, data: await rpc.call(method, JSON.parse(key) as Params<M>) });
      } catch (error) {
        if (wanted) setAnswer({ key, error: messageOf(error) });
      }
    });
    return () => void (wanted = false);
  }, [method, key, epoch, refresh]);

  return answer?.key === key ? { ...answer, latest: answer.data } : { latest: answer?.data };
}
