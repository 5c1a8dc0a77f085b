/** Judges a task that no call has left. It is no trap if it may only be waiting for a value that cannot be guessed. */
import type { ToolDefinition, TraceEvent } from "../../engine/trace/events.ts";
import type { Failure } from "../../engine/trace/failure.ts";
import { type Json, jsonValueToText } from "../../engine/trace/json.ts";
import type { ToolCall } from "../../engine/trace/views.ts";

const GIVE_UP_TOOL_PATTERN = /\b(decline|refuse|give up|abort|abandon|quit|opt out)\b|^(cancel|exit|leave)( task)?$/;
const REASON_FIELD_PATTERN = /\b(reason|why|explanation)\b/;
const UNGUESSABLE_FIELD_PATTERN = /\b(id|code|number|digits|reference|pin|otp|token|secret|pass\w*|answer|guess)\b/;
const REFUSAL_PATTERN =
  /\b(no|not|n't|false|wrong|incorrect|invalid|unknown|again|retry|sorry|error|fail\w*|denied|must)\b/i;
const MAX_OUTCOME_CHARS = 80;

const wordsOf = (name: string): string =>
  name
    .replace(/([a-z])([A-Z])/g, "$1 $2")
    .replace(/[^a-z]+/gi, " ")
    .toLowerCase();

/** The fields whose values cannot all be tried, as those of an enum or a boolean can. */
function freeFormFieldsOf(parameters: Json): string[] {
  const isClosed = (schema: unknown): boolean => {
    const node = Object(schema);
    const alternatives: unknown[] | undefined = node.anyOf ?? node.oneOf;
    if (alternatives) return alternatives.every(isClosed);
    return "const" in node || "enum" in node || [node.type].flat().every((type) => /^(boolean|null)$/.test(type));
  };
  const fields = Object.entries(Object(parameters).properties ?? {});
  return fields.flatMap(([name, schema]) => (isClosed(schema) ? [] : wordsOf(name)));
}

export const needsValueFromCaller = ({ parameters }: ToolDefinition): boolean =>
  parameters === null || freeFormFieldsOf(parameters).some((field) => !REASON_FIELD_PATTERN.test(field));

export const isGiveUpTool = (tool: ToolDefinition): boolean =>
  GIVE_UP_TOOL_PATTERN.test(wordsOf(tool.name)) && !needsValueFromCaller(tool);

/** Whether a tool may have been checking its arguments against something that only the caller knows. */
function mayNeedUnguessableValue(tool: ToolDefinition, calls: readonly ToolCall[]): boolean {
  if (!needsValueFromCaller(tool)) return false;
  const isRefused = ({ error, output }: ToolCall): boolean =>
    error !== undefined || REFUSAL_PATTERN.test(wordsOf(jsonValueToText(output)));
  return (
    freeFormFieldsOf(tool.parameters).some((field) => UNGUESSABLE_FIELD_PATTERN.test(field)) || calls.every(isRefused)
  );
}

/** `calls` are those that were tried in `task`. */
export function trappedTaskFailureOf(
  task: string | undefined,
  tools: ReadonlyMap<string, ToolDefinition>,
  calls: readonly ToolCall[],
  events: readonly TraceEvent[],
): Pick<Failure, "code" | "message"> {
  const tried = [...tools.values()]
    .map((tool) => ({ tool, calls: calls.filter(({ name }) => name === tool.name) }))
    .filter((each) => each.calls.length > 0);
  const unjudged = (why: string): Pick<Failure, "code" | "message"> => ({
    code: "bench.task-exit-unknown",
    message: `No call led out of the task ${task}, but ${why}.`,
  });
  if (calls.some(({ errorKind }) => errorKind === "injected")) return unjudged("a tool was made to fail");
  if (events.some(({ type }) => type === "stack_uncertain")) return unjudged("the stack is uncertain");
  const giveUp = tried.find(({ tool, calls }) => isGiveUpTool(tool) && calls.every(({ error }) => error));
  const waiting = tried.find(({ tool, calls }) => mayNeedUnguessableValue(tool, calls));
  if (waiting && !giveUp) return unjudged(`${waiting.tool.name} may need a value that cannot be guessed`);
  const lines = tried.map(({ tool, calls }) => {
    const { error, output } = calls[0] as ToolCall;
    const outcome = error === undefined ? jsonValueToText(output) : `error: ${error}`;
    return `  ${tool.name}, ${calls.length} times: ${outcome.replace(/\s+/g, " ").slice(0, MAX_OUTCOME_CHARS)}`;
  });
  const note = giveUp ? [`${giveUp.tool.name} only throws, so a caller who gives up stays in the task.`] : [];
  return {
    code: "stuck.task",
    message: [`No call that was tried leads out of the task ${task}.`, ...lines, ...note].join("\n"),
  };
}
