import type { Capabilities } from "@protocol";
import { create } from "zustand";

interface Connection {
  /** Null while there is no connection. */
  server: Capabilities | null;
  /** Why there is none; empty when the host cannot tell, and null until an attempt has failed. */
  failure: string | null;
  epoch: number;
}

export const useConnection = create<Connection>(() => ({ server: null, failure: null, epoch: 0 }));

/** Makes every query on screen ask again. */
export function invalidate(): void {
  useConnection.setState(({ epoch }) => ({ epoch: epoch + 1 }));
}
