/** Runs the tool calls of one model response, all at once. */

import { ClassifiedToolError, errorKindOf } from "../host/tool-error.ts";
import { errorMessageOf } from "../input/errors.ts";
import type { ToolOutcome } from "../trace/events.ts";
import { copyAsJson, type Json, jsonValueToText } from "../trace/json.ts";
import type { Call, Message } from "../trace/thread.ts";
import { Cancelled } from "../world/cancellation.ts";
import { endOfCurrentInstant } from "../world/clock.ts";
import type { Frame } from "./frame.ts";
import type { RunningToolCall } from "./outcome.ts";
import { parseOrThrowForModel } from "./schema.ts";
import type { RuntimeTool, Toolbox } from "./toolbox.ts";

export interface ToolRound {
  calls: readonly Call[];
  toolbox: Toolbox;
  native: Json | undefined;
}

/**
 * The calls enter history together with their results, when the round is over. So no request, not even that of a task
 * which one of them started, can hold a call without its result.
 */
export async function runToolRound(frame: Frame, { calls, toolbox, native }: ToolRound): Promise<void> {
  const { conversation, session } = frame;
  const { tools, clock } = conversation.host;
  const round = calls.map((call): RunningToolCall => ({ call, frame, recorded: false }));
  const caller = { session: session.stack.session, top: frame.name };
  for (const running of round)
    tools.begin(running.call, caller, (result) => resolveHandoffConflict(frame, running, result, round));
  for (const running of round) invokeTool(frame, running, toolbox);

  const recorded = (): boolean => round.every((running) => running.recorded);
  await conversation.until(() => frame.toolRequests.length === 0 && (frame.cancelled || (recorded() && frame.quiet)));
  if (!recorded()) {
    // At the end, tools finish before `onExit`, which may have to undo their work. A hard switch waits for no tool.
    if (conversation.closed) {
      await conversation.untilOrAfter(recorded);
      tools.cancel(calls.map(({ id }) => id));
      conversation.notify();
    } else await endOfCurrentInstant(clock);
  }
  session.thread = session.thread
    .append({ role: "assistant", text: "", calls, native })
    .concat(round.map(toolResultMessage));
}

/** Of two handoffs in a round the first in call order wins, so a later one's result is held until that is known. */
function resolveHandoffConflict(
  frame: Frame,
  running: RunningToolCall,
  result: ToolOutcome,
  round: RunningToolCall[],
): ToolOutcome | undefined {
  const { handoff } = running;
  running.result = result;
  if (handoff && result.error === undefined && !frame.cancelled) {
    if (round.slice(0, round.indexOf(running)).some((earlier) => !earlier.recorded)) return undefined;
    if (frame.outcome?.kind === "handoff") {
      const winner = frame.outcome.to.name;
      running.result = { error: `Not handed to ${handoff.to.name}: the conversation is already going to ${winner}.` };
    } else frame.settle(handoff);
  }
  running.recorded = true;
  return running.result;
}

function invokeTool(frame: Frame, running: RunningToolCall, toolbox: Toolbox): void {
  const { call } = running;
  const { conversation } = frame;
  const finish = (result: ToolOutcome): void => {
    running.result ??= result;
    conversation.host.tools.settle(call.id, result, () => conversation.notify());
  };
  const fail = (error: unknown): void => finish(conversation.host.tools.outcomeOfError(call.id, error));
  const succeed = (output: unknown): void => {
    try {
      finish({ output: copyAsJson(output) });
    } catch (error) {
      fail(
        new ClassifiedToolError(
          "bug",
          `The result of ${call.name} is not JSON: ${errorMessageOf(error).split("\n")[0]}`,
        ),
      );
    }
  };
  try {
    if (frame.cancellation.reason !== undefined) throw new Cancelled(frame.cancellation.reason);
    const tool = toolbox.byName.get(call.name);
    if (!tool) {
      throw new ClassifiedToolError(
        "unknown-tool",
        `There is no tool named ${call.name}. Available: ${[...toolbox.byName.keys()].join(", ") || "none"}.`,
      );
    }
    const input = parseToolArguments(call, tool) as never;
    const ctx = frame.context(running);
    const proceed = (): unknown => tool(input, ctx, running);
    const output = conversation.host.scope.callTool({ agent: frame.name, name: call.name, input, ctx }, proceed);
    if (typeof (output as PromiseLike<unknown> | undefined)?.then === "function") {
      (output as PromiseLike<unknown>).then(succeed, fail);
    } else succeed(output);
  } catch (error) {
    fail(error);
  }
}

/** The tool gets a copy, so that it cannot change the trace or the script. */
function parseToolArguments({ input }: Call, tool: RuntimeTool): unknown {
  try {
    if (typeof input === "string") throw new Error(`The arguments are not a JSON object: ${input}`);
    return tool.input ? parseOrThrowForModel(tool.input, copyAsJson(input)) : copyAsJson(input);
  } catch (error) {
    // A schema's own `transform` or `refine` may be broken.
    throw errorKindOf(error) ? error : new ClassifiedToolError("invalid-input", errorMessageOf(error));
  }
}

function toolResultMessage({ call, result, recorded }: RunningToolCall): Message {
  const { id, name } = call;
  const error = recorded && !result?.cancelled ? result?.error : "Cancelled before it finished.";
  if (error !== undefined) return { role: "tool", text: `Error: ${error}`, call: id, name, failed: true };
  return {
    role: "tool",
    text: result?.output === undefined ? "Done." : jsonValueToText(result.output),
    call: id,
    name,
  };
}
