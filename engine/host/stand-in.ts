import type { Scope } from "./scope.ts";

/** A tool call that a stand-in has caught. */
export interface CaughtCall {
  readonly agent: string;
  readonly name: string;
  /** The context that the real tool would get from its framework. */
  readonly ctx: unknown;
  readonly scope: Scope;
  /** Runs the real tool. */
  proceed(): unknown;
}

/** Takes a tool's place in one scenario. What it returns or throws is the tool's result. */
export interface StandIn {
  (input: unknown, call: CaughtCall): unknown;
  /** The agents that it singles out, as a fault may. A name that no agent has is refused. */
  readonly targets?: readonly string[];
}

/** By tool name. The one named "*" catches every call, before the others. */
export type StandIns = Readonly<Record<string, StandIn>>;

export function runThrough(standIns: StandIns, input: unknown, call: CaughtCall): unknown {
  const named = Object.hasOwn(standIns, call.name) ? standIns[call.name] : undefined;
  const proceed = named ? (): unknown => named(input, call) : call.proceed;
  return standIns["*"] ? standIns["*"](input, { ...call, proceed }) : proceed();
}
