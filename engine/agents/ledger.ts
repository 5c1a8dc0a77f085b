import type { Host } from "../host/host.ts";
import type { ToolOutcome } from "../trace/events.ts";
import type { Call } from "../trace/thread.ts";
import type { Frame, Handoff } from "./frame.ts";

/** One tool call, from its start until its result is in the trace. */
export interface Invocation {
  readonly call: Call;
  readonly frame: Frame;
  /** The calls of the same model response, this one among them. */
  readonly round: readonly Invocation[];
  /** What the tool asked for. It counts only if the tool succeeds and no earlier call asked too. */
  handoff: Handoff | undefined;
  result: ToolOutcome | undefined;
  recorded: boolean;
}

/** Records tool results. Those of one instant go in call order, whichever real I/O happened to finish first. */
export class Ledger {
  /** In call order. */
  readonly open = new Set<Invocation>();
  readonly #host: Host;
  readonly #onRecorded: () => void;
  #scheduled = false;

  constructor(host: Host, onRecorded: () => void) {
    this.#host = host;
    this.#onRecorded = onRecorded;
  }

  begin(invocation: Invocation): void {
    const { call, frame } = invocation;
    this.open.add(invocation);
    const { id, name, input } = call;
    this.#host.trace.record({ type: "tool_call", id, session: frame.session.id, agent: frame.name, name, input });
  }

  finish(invocation: Invocation, result: ToolOutcome): void {
    if (invocation.result) return;
    invocation.result = result;
    if (this.#scheduled) return;
    this.#scheduled = true;
    this.#host.clock.whenIdle(() => {
      this.#scheduled = false;
      this.#flush();
    });
  }

  /** Gives up on the tools that are still running. */
  abandon(invocations: Iterable<Invocation>): void {
    for (const invocation of invocations) invocation.result ??= { cancelled: true };
    this.#flush();
  }

  #flush(): void {
    for (const invocation of this.open) {
      if (!invocation.result || !settleHandoff(invocation)) continue;
      const { output, error, cancelled } = invocation.result;
      this.open.delete(invocation);
      invocation.recorded = true;
      this.#host.trace.record({ type: "tool_result", id: invocation.call.id, output, error, cancelled });
    }
    this.#onRecorded();
  }
}

/** Of two handoffs in a round the first in call order wins, so a later one must wait to learn its result. */
function settleHandoff(invocation: Invocation): boolean {
  const { handoff, frame, round, result } = invocation;
  if (!handoff || result?.error !== undefined || frame.cancelled) return true;
  if (round.slice(0, round.indexOf(invocation)).some((earlier) => !earlier.recorded)) return false;
  if (frame.outcome?.kind === "handoff") {
    const winner = frame.outcome.to.name;
    invocation.result = { error: `Not handed to ${handoff.to.name}: the conversation is already going to ${winner}.` };
  } else frame.settle(handoff);
  return true;
}
