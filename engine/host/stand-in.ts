import type { Middleware, ToolInvocation } from "./middleware.ts";
import type { Scope } from "./scope.ts";

/** The tool call that a stand-in is given. */
export interface CaughtCall extends ToolInvocation {
  readonly scope: Scope;
  /** Runs the real tool. */
  proceed(): unknown;
}

/** Takes a tool's place in one scenario. What it returns or throws is the tool's result. */
export interface StandIn {
  (input: unknown, call: CaughtCall): unknown;
  /** The agents that its faults name. */
  readonly targets?: readonly string[];
  /** Called at the start of each run, with the name that it stands in for. */
  open?(scope: Scope, name: string): void;
}

/** By tool name. The one named "*" catches every call, before the others. */
export type StandIns = Readonly<Record<string, StandIn>>;

export function standInMiddleware(standIns: StandIns, scope: Scope): Middleware[] {
  for (const [name, standIn] of Object.entries(standIns)) {
    scope.standInCalls.set(name, 0);
    standIn.open?.(scope, name);
  }
  const by = (keyOf: (call: ToolInvocation) => string): Middleware => ({
    tool(call, next) {
      const key = keyOf(call);
      const count = scope.standInCalls.get(key);
      if (count === undefined) return next(call);
      scope.standInCalls.set(key, count + 1);
      return (standIns[key] as StandIn)(call.input, { ...call, scope, proceed: () => next(call) });
    },
  });
  return [by(() => "*"), by(({ name }) => name)];
}
