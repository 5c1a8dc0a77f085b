/** What a run reached, without the words and the times, which differ in nearly every run. */
import { hash } from "node:crypto";
import type { ToolCalled, ToolReturned, TraceEvent } from "../../engine/trace/events.ts";
import { jsonValueToText } from "../../engine/trace/json.ts";

/** A set of transitions, offered tools and outcomes of calls that succeeded. */
export interface ReachedSetDigest {
  /** The same for the same members in any order. */
  hash: number;
  size: number;
}

export interface RunReach {
  /** A hash of its sequence of transitions and tool results. */
  path: string;
  /** By the number of events so far. */
  reachedAt: ReachedSetDigest[];
  /** No run before it reached that set, had one of its errors, or repeated one of its steps as often. */
  isNew: boolean;
  /** No run before it reached some member of that set. */
  hasNewMember: boolean;
}

const MAX_OUTCOME_CHARS = 80;
/** A tool that echoes its input or draws an id would otherwise have a new outcome in every run. */
const MAX_OUTCOMES_PER_TOOL = 12;
/** Enough for a limit such as three wrong PINs. */
const MAX_REPEATS_COUNTED = 3;

/** Makes the function that reads the runs of one search. A run that cannot be extended makes no later one less new. */
export function createReachTracker(): (events: readonly TraceEvent[], canBeExtended: boolean) => RunReach {
  const seen = new Set<string | number>();
  const outcomesByTool = new Map<string, Set<string>>();

  function outcomeOf({ agent, name, input }: ToolCalled, { output, error, errorKind }: ToolReturned): string {
    const tool = `${agent} ${name}`;
    const echoed = new Set(wordsOf(jsonValueToText(input)));
    const words = wordsOf((error ?? jsonValueToText(output)).slice(0, MAX_OUTCOME_CHARS));
    const outcome = errorKind ?? words.filter((word) => !echoed.has(word)).join(" ");
    const known = outcomesByTool.get(tool) ?? new Set();
    if (known.size < MAX_OUTCOMES_PER_TOOL) outcomesByTool.set(tool, known.add(outcome));
    return `${tool} ${error === undefined} ${known.has(outcome) ? outcome : ""}`;
  }

  return (events, canBeExtended) => {
    const isFirst = (key: string | number): boolean => canBeExtended && seen.size < seen.add(key).size;
    const calls = new Map<number, ToolCalled>();
    const stepOf = (event: TraceEvent): string | undefined => {
      if (event.type === "tool_call") calls.set(event.id, event);
      if (event.type === "transition") return `${event.kind} ${event.from} ${event.to} ${event.error === undefined}`;
      const call = event.type === "tool_result" && calls.get(event.id);
      return call ? outcomeOf(call, event) : undefined;
    };
    const counts = new Map<string, number>();
    let [path, reached, isNew, hasNewMember, hasEnded] = ["", { hash: 0, size: 0 }, false, false, false];
    const reachedAt = [reached];
    for (const event of events) {
      const step = stepOf(event);
      if (step) path += `${step}\0`;
      hasEnded ||= event.type === "ending";
      const key = event.type === "model_request" && event.tools ? `${event.agent} ${event.tools}` : step;
      if (key && !hasEnded) {
        const count = Math.min((counts.get(key) ?? 0) + 1, MAX_REPEATS_COUNTED);
        counts.set(key, count);
        const isMember = count === 1 && !(event.type === "tool_result" && event.error !== undefined);
        if (isFirst(`${count} ${key}`)) [isNew, hasNewMember] = [true, hasNewMember || isMember];
        if (isMember) reached = { hash: reached.hash + numericHashOf(key), size: reached.size + 1 };
      }
      reachedAt.push(reached);
    }
    return { path: hash("md5", path), reachedAt, isNew: isFirst(reached.hash) || isNew, hasNewMember };
  };
}

const numericHashOf = (text: string): number => Number.parseInt(hash("md5", text).slice(0, 10), 16);

/** Whether the first call after `seq` was refused by its tool. */
export function isCallRefused(events: readonly TraceEvent[], seq: number): boolean {
  const call = events.slice(seq).find((event) => event.type === "tool_call");
  return events.some(
    (event) => event.type === "tool_result" && event.id === call?.id && event.error && !event.errorKind,
  );
}

const wordsOf = (text: string): string[] => text.match(/\p{L}+/gu) ?? [];
