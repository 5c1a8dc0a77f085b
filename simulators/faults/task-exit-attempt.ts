/** Plays `triesEveryTool`: the model makes one call a turn, until the task is left or no call remains to be tried. */
import type { Faker } from "@faker-js/faker";
import type { Line } from "../../engine/host/line.ts";
import { type ModelRequest, type ModelResponse, toolDefinitionsOf } from "../../engine/host/model.ts";
import type { Scope } from "../../engine/host/scope.ts";
import { MAIN_SESSION_ID, type ToolDefinition, type TraceEvent } from "../../engine/trace/events.ts";
import type { Json } from "../../engine/trace/json.ts";
import { runFromEvents } from "../../engine/trace/views.ts";
import { sleep } from "../../engine/world/clock.ts";
import { argumentValueSource } from "./argument-values.ts";
import { callableToolsOf, fallbackAnswerTo } from "./fallback-answer.ts";
import { valuesAllowedBy } from "./schema-values.ts";
import { isGiveUpTool, needsValueFromCaller, trappedTaskFailureOf } from "./trapped-task.ts";

interface PlannedCall {
  tool: ToolDefinition;
  /** Which of the values that its schema allows. */
  variant: number;
}

const MAX_CALLER_TURNS = 400;
const MAX_VARIANTS_PER_TOOL = 40;
/** A task may end by a timer of its own. */
const FINAL_SILENCE_MS = 600_000;
/** A task may end by a hook that reads the caller's words. */
const CALLER_LINES = ["Yes.", "No.", "Please cancel that, and go back."];

/** The tasks that are on the main stack after `events`, outermost first. */
export function openTasksAfter(events: readonly TraceEvent[]): string[] {
  const tasks: string[] = [];
  for (const event of events) {
    if (event.type !== "transition" || event.session !== MAIN_SESSION_ID) continue;
    if (event.kind === "delegate") tasks.push(event.to as string);
    else if (event.kind === "return") tasks.pop();
    else if (event.kind === "handoff" && tasks.length > 0) tasks[tasks.length - 1] = event.to as string;
  }
  return tasks;
}

export class TaskExitAttempt {
  readonly #scope: Scope;
  readonly #faker: Faker;
  readonly #startSeq: number;
  /** By an agent and its tools, since a call may start another task or change what is offered. */
  readonly #plans = new Map<string, Iterator<PlannedCall, undefined>>();
  readonly #triedTools = new Map<string, ToolDefinition>();
  #lastAnswer: { key: string; call: PlannedCall; seq: number } | undefined;
  #hasLeft = false;
  #isExhausted = false;

  constructor(scope: Scope, faker: Faker) {
    const { trace } = scope;
    [this.#scope, this.#faker, this.#startSeq] = [scope, faker, trace.events.length];
    const depth = openTasksAfter(trace.events).length;
    this.#hasLeft = depth === 0;
    trace.subscribe(({ type }) => {
      if (type === "transition") this.#hasLeft ||= openTasksAfter(trace.events).length < depth;
    });
  }

  /** Gives nothing once the task has been left. */
  respond(request: ModelRequest): ModelResponse | undefined {
    if (this.#hasLeft || request.session !== MAIN_SESSION_ID) return undefined;
    const { tools: specs, mustCall } = callableToolsOf(request);
    const tools = toolDefinitionsOf(specs);
    // One call a turn stays under any cap on steps, and suits an exit that waits for the caller to confirm.
    if (tools.length === 0 || (request.thread.last?.role === "tool" && !mustCall))
      return fallbackAnswerTo(request, undefined);
    const key = JSON.stringify([request.agent, tools]);
    if (!this.#plans.has(key)) this.#plans.set(key, this.#plan(tools));
    const { events } = this.#scope.trace;
    const last = this.#lastAnswer;
    // An answer that was cancelled or discarded made no call, so it is given again.
    const isLost = last?.key === key && !events.slice(last.seq).some(({ type }) => type === "tool_call");
    const next = isLost ? last.call : this.#plans.get(key)?.next().value;
    this.#lastAnswer = next && { key, call: next, seq: events.length };
    this.#isExhausted = !next;
    if (!next) return fallbackAnswerTo(request, undefined);
    const { tool, variant } = next;
    this.#triedTools.set(tool.name, tool);
    const inputs = this.#inputsOf(tool);
    const calls = [{ name: tool.name, input: inputs[variant] ?? inputs[0] ?? {} }];
    return { calls, finishReason: "tool-calls", scripted: true };
  }

  /** Keeps the caller talking while calls remain, and ends the run with a failure if the task is then still open. */
  async finish(line: Line, say: (text: string) => Promise<void> | undefined): Promise<void> {
    const isOver = (): boolean => this.#hasLeft || line.ended !== undefined;
    for (let turn = 0; !isOver() && (!this.#isExhausted || turn < CALLER_LINES.length); turn++) {
      if (turn === MAX_CALLER_TURNS) {
        const message = `${this.#task} was not left in ${MAX_CALLER_TURNS} turns, and not every call had been tried.`;
        return this.#scope.abort("bench.task-exit-unknown", message);
      }
      await say(CALLER_LINES[turn % CALLER_LINES.length] as string);
      await line.settled();
    }
    if (!isOver()) await sleep(this.#scope.clock, FINAL_SILENCE_MS).then(() => line.settled());
    if (isOver()) return;
    const calls = this.#calls().filter(({ agent }) => agent === this.#task);
    const { code, message } = trappedTaskFailureOf(this.#task, this.#triedTools, calls, this.#scope.trace.events);
    return this.#scope.abort(code, message);
  }

  get #task(): string | undefined {
    return openTasksAfter(this.#scope.trace.events).at(-1);
  }

  *#plan(offered: readonly ToolDefinition[]): Generator<PlannedCall, undefined> {
    const round = (tools: readonly ToolDefinition[]): PlannedCall[] => tools.map((tool) => ({ tool, variant: 0 }));
    const giveUps = offered.filter(isGiveUpTool);
    yield* round(giveUps);
    // A caller who has given up gives no more values, so an exit that needs one does not count.
    const hasGivenUp = this.#calls().some((call) => call.error && giveUps.some(({ name }) => name === call.name));
    const tools = offered.filter((tool) => !hasGivenUp || isGiveUpTool(tool) || !needsValueFromCaller(tool));
    yield* round([...tools, ...tools, ...tools.toReversed()]);
    for (const tool of tools) {
      const others = round(tools.filter((other) => other !== tool));
      // This tool may undo what the others do.
      yield* others;
      const count = Math.min(this.#inputsOf(tool).length, MAX_VARIANTS_PER_TOOL);
      for (let variant = 1; variant < count; variant++) yield* [{ tool, variant }, ...others];
    }
    for (const first of tools) for (const second of tools) yield* round([first, second]);
  }

  /** The attempt's own arguments are made up, so only its results count as values that the run has shown. */
  #inputsOf({ parameters }: ToolDefinition): Json[] {
    const run = runFromEvents(this.#scope.trace.events, undefined);
    const own = new Set(this.#calls().map(({ id }) => id));
    const toolCalls = run.toolCalls.map((call) => (own.has(call.id) ? { ...call, input: null } : call));
    return valuesAllowedBy(parameters, argumentValueSource({ toolCalls, messages: run.messages }, this.#faker));
  }

  #calls(): ReturnType<typeof runFromEvents>["toolCalls"] {
    const { events } = this.#scope.trace;
    const ids = new Set(events.slice(this.#startSeq).flatMap((event) => (event.type === "tool_call" ? event.id : [])));
    return runFromEvents(events, undefined).toolCalls.filter(({ id }) => ids.has(id));
  }
}
