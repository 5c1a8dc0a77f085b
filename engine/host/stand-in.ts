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
}

/** By tool name. The one named "*" catches every call, before the others. */
export type StandIns = Readonly<Record<string, StandIn>>;

export function standInMiddleware(standIns: StandIns, scope: Scope): Middleware[] {
  const by = (keyOf: (call: ToolInvocation) => string): Middleware => ({
    tool(call, next) {
      const standIn = Object.hasOwn(standIns, keyOf(call)) ? standIns[keyOf(call)] : undefined;
      return standIn ? standIn(call.input, { ...call, scope, proceed: () => next(call) }) : next(call);
    },
  });
  return [by(() => "*"), by(({ name }) => name)];
}
