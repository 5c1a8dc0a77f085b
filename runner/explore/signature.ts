/** A failure's identity. Baselines store it, so a change to what it is made of makes accepted findings new. */
import { hash } from "node:crypto";
import type { CombinedCheck } from "../../engine/scoring/always/schema.ts";
import { MAIN_SESSION_ID, type TraceEvent, type Transition } from "../../engine/trace/events.ts";
import type { Failure } from "../../engine/trace/failure.ts";
import { toolCallsOf } from "../../engine/trace/views.ts";
import { FrameSourceReader, withoutLayout } from "./frame-source.ts";

export interface IdentifiedFailure {
  /** The same for one cause under any seed, in any scenario and on any machine. */
  signature: string;
  failure: Failure;
  /** What sets it apart from other failures with its message. */
  circumstance?: string;
}

const SIGNATURE_LENGTH = 12;
const QUOTED_TEXT_PATTERN = /(["'`]).*\1/g;

export class FailureIdentifier {
  readonly #sources = new FrameSourceReader();
  readonly #functions: LabelledFunction[];

  constructor(always?: CombinedCheck) {
    this.#functions = always?.items ? labelledFunctionsOf(always) : [{ labels: [undefined], source: String(always) }];
  }

  identify(failure: Failure, events: readonly TraceEvent[]): IdentifiedFailure {
    const { code, seq = events.length } = failure;
    const isAboutTurn = code === "invariant.turn-unanswered" || code === "invariant.turn-delivery";
    // A turn that no agent got is one cause, whichever of the two invariants it breaks.
    const isLostTurn = isAboutTurn && events[seq]?.type === "caller_turn";
    let circumstance: string | undefined;
    if (isLostTurn) circumstance = describeLostTurn(events, seq);
    else if (code === "invariant.turn-unanswered") circumstance = describeUnansweredTurn(events, seq);
    else if (code === "stuck.promise" || code === "stuck.timers" || code === "bench.worker")
      circumstance = describeInnermostWait(events.slice(0, seq + 1));
    const parts = [isLostTurn ? "lost turn" : code, circumstance ?? this.#originOf(failure, events)];
    return { signature: hash("sha256", JSON.stringify(parts)).slice(0, SIGNATURE_LENGTH), failure, circumstance };
  }

  #originOf(failure: Failure, events: readonly TraceEvent[]): unknown[] {
    const { kind, code, stack, seq = -1, rule } = failure;
    if (rule !== undefined && !failure.message.startsWith(`In ${rule}: `)) return [rule];
    const check = kind === "always" ? this.#functions.find(({ labels }) => labels.includes(rule)) : undefined;
    const event = events[seq];
    const [firstLine = ""] = (code === "agent.error" && stack && event?.type === "error" ? event : failure).message
      .replace(`In ${rule}: `, "")
      .split("\n", 1);
    const tool = code === "agent.tool-bug" && event?.type === "tool_result" ? toolNameOf(event.id, events) : undefined;
    const message = firstLine.replace(/^The tool .*? is broken\. (\w*Error: )?/, "");
    // Functions that one factory made differ only by their places in the list.
    const isTwin = this.#functions.some((other) => other !== check && other.source === check?.source);
    const owner = [tool, isTwin ? rule : undefined];
    // The second frame tells apart those who share a helper. A tool's name does that already.
    const frames = stack?.split("\n").slice(0, tool ? 1 : 2) ?? [];
    const sources = frames.flatMap((frame) => this.#sources.read(frame) ?? []);
    if (sources.length === 0) {
      // Nothing else tells whose work a crash in a library was.
      if (kind === "crash") owner.push(toolCallsOf(events).at(-1)?.name);
      const mayQuoteRun = kind !== "invariant" && kind !== "stuck";
      return [owner, check ? withoutLayout(check.source) : rule, fixedWordsOf(message, mayQuoteRun ? events : [])];
    }

    const statements = sources.map(({ statement }) => statement);
    const isLiteral = sources.some(({ fileText }) => [..."\"'`"].some((q) => fileText.includes(q + message + q)));
    // A message that is written out whole tells apart the rows of a table. One from a template varies by run.
    if (isLiteral && !statements.some((statement) => statement.includes("${"))) return [owner, statements, message];
    // One call into a library can fail in many ways.
    const mayBeLibraryError = !tool && kind !== "always" && !/throw|reject\(|assert/.test(statements[0] as string);
    return [owner, statements, mayBeLibraryError && fixedWordsOf(message.replace(QUOTED_TEXT_PATTERN, ""), events)];
  }
}

/** A function of `always`, and what a failure's `rule` may call it. */
type LabelledFunction = { labels: (string | undefined)[]; source: string };

function labelledFunctionsOf({ items = [] }: CombinedCheck): LabelledFunction[] {
  return items
    .filter((item): item is CombinedCheck => typeof item === "function")
    .flatMap((check, index) =>
      check.items
        ? labelledFunctionsOf(check)
        : { labels: [check.name, `function ${index + 1}`], source: String(check) },
    );
}

const toolNameOf = (id: number, events: readonly TraceEvent[]): string | undefined =>
  toolCallsOf(events).find((call) => call.id === id)?.name;

/** The words of a message, without numbers, ids, their order, or any text that came from the conversation. */
function fixedWordsOf(message: string, events: readonly TraceEvent[]): string[] {
  const wordsOf = (text: string): string => ` ${text.match(/[\p{L}\d_]+/gu)?.join(" ") ?? ""} `;
  const values = events.flatMap((event) => {
    if (event.type === "tool_call") return textsIn(event.input);
    if (event.type === "tool_result") return textsIn(event.output);
    return event.type === "caller_turn" || event.type === "model_response" ? textsIn(event.text) : [];
  });
  const longestFirst = values.map(wordsOf).sort((a, b) => b.length - a.length);
  const withoutIds = message.replace(/[\da-f]{8}(-[\da-f]{4}){3}-[\da-f]{12}/gi, "");
  const rest = longestFirst.reduce((text, value) => text.replaceAll(value, " "), wordsOf(withoutIds));
  return [...new Set(rest.split(" ").filter((word) => /^\D+$/.test(word)))].sort();
}

function textsIn(value: unknown): string[] {
  if (typeof value === "string") return [value];
  return typeof value === "object" && value !== null ? Object.values(value).flatMap(textsIn) : [];
}

const isMainTransition = (event: TraceEvent): event is Transition =>
  event.type === "transition" && event.session === MAIN_SESSION_ID;

const activeAgentAfter = (events: readonly TraceEvent[]): string => events.findLast(isMainTransition)?.to ?? "no agent";

/** A framework that loses a turn between two agents does so for any two, so those are not named. */
function describeLostTurn(events: readonly TraceEvent[], seq: number): string {
  const turn = events[seq] as Extract<TraceEvent, { type: "caller_turn" }>;
  const startMs = turn.atMs - (turn.durationMs ?? 0);
  const end = events.findIndex(({ type }, at) => at > seq && (type === "delivery" || type === "ending"));
  const before = events.slice(0, end < 0 ? undefined : end);
  const isLeaving = before.some((event) => isMainTransition(event) && event.kind !== "start" && event.atMs >= startMs);
  return isLeaving ? "It came as an agent was leaving." : `It came while ${activeAgentAfter(before)} was active.`;
}

function describeUnansweredTurn(events: readonly TraceEvent[], seq: number): string {
  const end = events.findIndex(({ type }, at) => at > seq && (type === "caller_turn" || type === "ending"));
  const before = events.slice(0, end < 0 ? undefined : end);
  const agent = activeAgentAfter(before);
  if (before.slice(seq).some(isMainTransition)) return `${agent} took over, and was silent.`;
  const call = before.slice(seq).findLast((event) => event.type === "tool_call");
  return `${agent} was silent${call ? ` after ${call.name}` : ""}.`;
}

/** The calls further out wait only for this one, and depend on the path that led to it. */
function describeInnermostWait(events: readonly TraceEvent[]): string {
  const agent = activeAgentAfter(events);
  const running = toolCallsOf(events).filter(({ durationMs }) => durationMs === undefined);
  const call = running.findLast((each) => each.agent === agent || each.session !== MAIN_SESSION_ID);
  return call ? `It stopped in the tool ${call.name}.` : `It stopped while ${agent} was active.`;
}
