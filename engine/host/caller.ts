import type { Line } from "./line.ts";
import type { Scope } from "./scope.ts";

/** The other end of the line. Like a model it is an immutable value, which any number of runs can use at once. */
export interface Caller {
  /** Holds one conversation. When it returns and the agents have settled, the caller hangs up. */
  call(line: Line, scope: Scope): Promise<void>;
}
