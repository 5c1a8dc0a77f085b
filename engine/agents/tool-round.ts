/** Runs the tool calls of one model response, all at once. */

import { messageOf } from "../input/errors.ts";
import { asText, type Json, snapshot } from "../trace/json.ts";
import type { Call, Message } from "../trace/thread.ts";
import { Cancelled } from "../world/cancellation.ts";
import type { Frame } from "./frame.ts";
import type { Invocation } from "./ledger.ts";
import { parse, type Toolbox } from "./toolbox.ts";

export interface ToolRound {
  calls: readonly Call[];
  toolbox: Toolbox;
  native: Json | undefined;
}

/**
 * The calls enter history together with their results, when the round is over. So no request, not even that of a task
 * which one of them started, can hold a call without its result.
 */
export async function runToolRound(frame: Frame, round: ToolRound): Promise<void> {
  const { conversation, session } = frame;
  const { ledger, host } = conversation;
  const invocations: Invocation[] = [];
  for (const call of round.calls) {
    const invocation = { call, frame, round: invocations, handoff: undefined, result: undefined, recorded: false };
    invocations.push(invocation);
    ledger.begin(invocation);
  }
  for (const invocation of invocations) invoke(invocation, round.toolbox);

  const recorded = (): boolean => invocations.every((invocation) => invocation.recorded);
  await conversation.until(() => frame.toolRequests.length === 0 && (frame.cancelled || (recorded() && frame.quiet)));
  if (!recorded()) {
    // At the end, tools finish before `onExit`, which may have to undo their work. A hard switch waits for no tool.
    if (conversation.closed) {
      await conversation.untilOrAfter(recorded);
      ledger.abandon(invocations);
    } else await new Promise<void>((resolve) => host.clock.whenIdle(resolve));
  }
  session.thread = session.thread
    .append({ role: "assistant", text: "", calls: round.calls, native: round.native })
    .concat(invocations.map(resultMessage));
}

function invoke(invocation: Invocation, toolbox: Toolbox): void {
  const { call, frame } = invocation;
  const { ledger, host } = frame.conversation;
  const fail = (error: unknown): void => ledger.finish(invocation, { error: messageOf(error) });
  const succeed = (output: unknown): void => {
    try {
      ledger.finish(invocation, { output: snapshot(output) });
    } catch (error) {
      fail(`The result of ${call.name} is not JSON: ${messageOf(error).split("\n")[0]}`);
    }
  };
  try {
    if (frame.cancellation.reason !== undefined) throw new Cancelled(frame.cancellation.reason);
    const tool = toolbox.byName.get(call.name);
    if (!tool) {
      throw new Error(
        `There is no tool named ${call.name}. Available: ${[...toolbox.byName.keys()].join(", ") || "none"}.`,
      );
    }
    if (typeof call.input === "string") throw new Error(`The arguments are not a JSON object: ${call.input}`);
    // The tool gets a copy, so that it cannot change the trace or the script.
    const given = snapshot(call.input);
    const input = (tool.input ? parse(tool.input, given) : given) as never;
    const ctx = frame.context(invocation);
    const proceed = (): unknown => tool(input, ctx, invocation);
    const output = host.runTool(input, { agent: frame.name, name: call.name, ctx, proceed });
    if (typeof (output as PromiseLike<unknown> | undefined)?.then === "function") {
      (output as PromiseLike<unknown>).then(succeed, fail);
    } else succeed(output);
  } catch (error) {
    fail(error);
  }
}

function resultMessage({ call, result, recorded }: Invocation): Message {
  const { id, name } = call;
  const error = recorded && !result?.cancelled ? result?.error : "Cancelled before it finished.";
  if (error !== undefined) return { role: "tool", text: `Error: ${error}`, call: id, name, failed: true };
  return { role: "tool", text: result?.output === undefined ? "Done." : asText(result.output), call: id, name };
}
