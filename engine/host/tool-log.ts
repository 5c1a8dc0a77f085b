import { GRACE_MS } from "../agents/limits.ts";
import { messageOf } from "../input/errors.ts";
import type { ToolOutcome } from "../trace/events.ts";
import { snapshot } from "../trace/json.ts";
import type { Call } from "../trace/thread.ts";
import { sleep } from "../world/clock.ts";
import { Conditions } from "../world/conditions.ts";
import type { Host } from "./host.ts";
import type { Stack } from "./stack.ts";

/** Records a framework's tool calls, each with exactly one result. */
export class ToolLog {
  readonly #host: Host;
  /** In call order. A result waits here until the end of its instant. */
  readonly #open = new Map<number, { agent: string; result?: ToolOutcome }>();
  readonly #begun = new Set<number>();
  readonly #conditions = new Conditions();
  #closed = false;

  constructor(host: Host) {
    this.#host = host;
  }

  /** Records that the active agent of `stack` makes this call. Only the first time counts. */
  begin({ id, name, input }: Call, { session, top: agent }: Pick<Stack, "session" | "top">): void {
    if (this.#closed || this.#begun.has(id)) return;
    this.#begun.add(id);
    this.#open.set(id, { agent });
    this.#host.trace.record({ type: "tool_call", id, session, agent, name, input });
  }

  /** Records a result now, unless the call has one. This is for calls that the framework answers by itself. */
  finish(id: number, result: ToolOutcome): void {
    const entry = this.#open.get(id);
    if (!entry) return;
    this.#open.delete(id);
    this.#host.trace.record({ type: "tool_result", id, ...(entry.result ?? result) });
    this.#conditions.notify();
  }

  /** Runs a tool or its stand-in, records the call and its result, and gives or throws what the tool did. */
  async run(call: Call, stack: Stack, ctx: unknown, proceed: () => unknown): Promise<unknown> {
    this.begin(call, stack);
    const { id, name } = call;
    const entry = this.#open.get(id) ?? { agent: stack.top };
    try {
      const output = await this.#host.runTool(snapshot(call.input), { agent: entry.agent, name, ctx, proceed });
      entry.result = resultOf(output);
      return output;
    } catch (error) {
      entry.result = { error: messageOf(error) };
      throw error;
    } finally {
      // Results of one instant go in call order, whichever real I/O happened to finish first.
      await new Promise<void>((resolve) => this.#host.clock.whenIdle(resolve));
      for (const [id, { result }] of this.#open) if (result) this.finish(id, result);
    }
  }

  /** Gives `work`, and then the running tools, one grace period between them. The tools that are left are cancelled. */
  async close(work?: Promise<unknown>): Promise<void> {
    const grace = sleep(this.#host.clock, GRACE_MS);
    await Promise.race([work, grace]);
    await Promise.race([this.#conditions.until(() => this.#open.size === 0), grace]);
    for (const id of this.#open.keys()) this.finish(id, { cancelled: true });
    this.#closed = true;
  }
}

/** A framework's tool may return what JSON cannot carry, such as an agent. */
export function resultOf(output: unknown): ToolOutcome {
  try {
    return { output: snapshot(output) };
  } catch {
    return { output: String(output) };
  }
}
