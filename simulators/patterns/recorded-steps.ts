/** Reads a trace as one list of steps and moves for each turn, with a sub-agent's steps in the place where it began. */
import {
  agentStartingToSpeak,
  MAIN_SESSION_ID,
  type ModelResponded,
  STACK_SEPARATOR,
  type TraceEvent,
  type Transition,
} from "../../engine/trace/events.ts";
import { jsonValueToText } from "../../engine/trace/json.ts";
import { type ModelCall, modelCallsOf } from "../../engine/trace/model-calls.ts";
import type { Call, Message } from "../../engine/trace/thread.ts";
import { NewMessageFinder, type RecordedAnswer } from "./new-messages.ts";
import { DEFAULT_TOOL_RESULT_TEXT, type RoutingMove } from "./routing.ts";

export type AnsweredCall = ModelCall & { response: ModelResponded };

/** What happens between model calls. */
export interface BetweenModelCalls {
  type: "between-calls";
  messages: readonly Message[];
  /** Tools, hooks, speech and turn detection. */
  pauseMs: number;
  /** The app starts the history again with `messages`. */
  startsAfresh?: boolean;
}

export interface CallStep {
  type: "call";
  call: AnsweredCall;
  before: BetweenModelCalls;
  /** The app did not simply add to the history for this call. */
  isRewritten: boolean;
  answer: RecordedAnswer;
  results: Message[];
  /** From the end of the answer to the next word that the caller heard. Streaming makes it negative. */
  firstWordAfterMs?: number;
  /** One of its calls starts a task, so the round enters the history when that is over. */
  delegates?: boolean;
  /** One of its tools has the model speak, which is not shown the round. */
  speaksMidRound?: boolean;
  /** It is such a reply. */
  isMidRound?: boolean;
}

export interface ControlTransferStep extends RoutingMove {
  type: "move";
  from: string;
  /** The tool call that made the move, if one did. */
  cause?: { step: CallStep; call: Call };
}

/** A call in the conversation with the caller that was cancelled or discarded, and cost something all the same. */
export interface UnusedCall {
  call: AnsweredCall;
  callerWords: Message[];
  /** It came before the turn's other calls. */
  isEarly: boolean;
}

export interface RecordedTurn {
  atMs: number;
  steps: (CallStep | ControlTransferStep)[];
  unusedCalls: UnusedCall[];
  /** Set if the first word came before any model call. */
  fixedWaitMs?: number;
}

export interface RecordedSteps {
  /** The first is what came before the caller spoke. */
  turns: RecordedTurn[];
  /** Those of guardrails, those of sub-agents that were cancelled, and replies that a later call overtook. */
  sideCalls: AnsweredCall[];
}

type NestedSteps = (CallStep | ControlTransferStep | NestedSteps)[];

interface Session {
  steps: NestedSteps;
  finder: NewMessageFinder;
  parent?: Session;
  isGuardrail?: boolean;
  /** By agent: its latest step with tool calls. */
  rounds: Map<string, CallStep>;
  /** How many tasks are on its stack. */
  depth: number;
  openChildren: number;
  /** When its latest model call, or that of a sub-agent which has reported, began and ended. */
  busy: { fromMs: number; untilMs: number };
}

export function recordedStepsOf(events: readonly TraceEvent[]): RecordedSteps {
  const reader = new StepReader(events);
  for (const [seq, event] of events.entries()) reader.see(event, seq);
  return reader.finish();
}

/** Every call of `turns` that cost something. */
export const callsOf = (turns: readonly RecordedTurn[]): AnsweredCall[] =>
  turns
    .flatMap(({ steps, unusedCalls }) =>
      [...steps, ...unusedCalls].flatMap((step) => ("call" in step ? step.call : [])),
    )
    .sort((a, b) => a.seq - b.seq);

class StepReader {
  readonly #calls: Map<number, ModelCall>;
  readonly #overtaken = new Set<ModelCall>();
  readonly #main = newSession({ fromMs: 0, untilMs: 0 });
  readonly #sessions = new Map([[MAIN_SESSION_ID, this.#main]]);
  readonly #sessionsByStack = new Map<string, Session>();
  readonly #turns: (Omit<RecordedTurn, "steps"> & { steps: NestedSteps })[] = [
    { atMs: 0, steps: this.#main.steps, unusedCalls: [] },
  ];
  readonly #sideCalls: AnsweredCall[] = [];
  readonly #steps: CallStep[] = [];
  /** By agent and tool: the calls of its latest round that have not moved control yet. The last stays. */
  readonly #causes = new Map<string, NonNullable<ControlTransferStep["cause"]>[]>();
  readonly #outputs = new Map<number, string>();
  #latestInTurn: CallStep | undefined;

  constructor(events: readonly TraceEvent[]) {
    this.#calls = new Map(modelCallsOf(events).map((call) => [call.seq, call]));
    const latest = new Map<number, ModelCall>();
    for (const call of this.#calls.values()) {
      if (call.discarded || call.response?.cancelled) continue;
      const earlier = latest.get(call.session);
      if (earlier?.response && !earlier.response.calls && earlier.response.atMs > call.atMs)
        this.#overtaken.add(earlier);
      latest.set(call.session, call);
    }
  }

  see(event: TraceEvent, seq: number): void {
    const turn = this.#turns.at(-1) as RecordedTurn;
    if (event.type === "caller_turn") {
      this.#main.steps = [];
      this.#main.busy = { fromMs: event.atMs, untilMs: event.atMs };
      this.#main.finder.noteCallerWords(event.text);
      this.#turns.push({ atMs: event.atMs, steps: this.#main.steps, unusedCalls: [] });
      this.#latestInTurn = undefined;
    } else if (event.type === "model_request") this.#seeCall(this.#calls.get(seq));
    else if (event.type === "transition") this.#seeTransition(event);
    else if (event.type === "tool_result") {
      this.#outputs.set(event.id, event.error ?? jsonValueToText(event.output ?? DEFAULT_TOOL_RESULT_TEXT));
      // Until now LiveKit has shown a placeholder for it.
      this.#main.finder.results.delete(event.id);
    } else if (agentStartingToSpeak(event) !== undefined) {
      const step = this.#latestInTurn;
      if (step) step.firstWordAfterMs ??= event.atMs - step.call.response.atMs;
      else turn.fixedWaitMs ??= event.atMs - turn.atMs;
    }
  }

  finish(): RecordedSteps {
    for (const step of this.#steps) {
      const shown = this.#sessions.get(step.call.session)?.finder.results;
      step.results = (step.answer.calls ?? []).map(
        ({ id, name }) => shown?.get(id) ?? { role: "tool", call: id, name, text: this.#outputs.get(id) ?? "" },
      );
    }
    const flatten = (steps: NestedSteps): RecordedTurn["steps"] =>
      steps.flatMap((step) => (Array.isArray(step) ? flatten(step) : step));
    return { turns: this.#turns.map((turn) => ({ ...turn, steps: flatten(turn.steps) })), sideCalls: this.#sideCalls };
  }

  #seeCall(modelCall: ModelCall | undefined): void {
    if (!modelCall?.response) return;
    const call = modelCall as AnsweredCall;
    const { response, agent } = call;
    const session = this.#sessions.get(call.session) ?? this.#main;
    const isLost = response.cancelled || response.error !== undefined;
    if (isLost || call.discarded || session.isGuardrail || this.#overtaken.has(call)) {
      if (isLost && !response.usage) return;
      const unused = { call, callerWords: session.finder.newCallerWordsOf(call.thread), isEarly: !this.#latestInTurn };
      if (session === this.#main && !this.#overtaken.has(call)) this.#turns.at(-1)?.unusedCalls.push(unused);
      else this.#sideCalls.push(call);
      return;
    }
    const { messages, startsAfresh, isRewritten } = session.finder.find(call.thread);
    const before: BetweenModelCalls = {
      type: "between-calls",
      messages,
      startsAfresh,
      pauseMs: Math.max(0, call.atMs - session.busy.untilMs),
    };
    const answer = { text: response.text, calls: response.calls };
    const step: CallStep = { type: "call", call, before, isRewritten, answer, results: [] };
    const round = session.rounds.get(agent);
    const isUnshown = round?.answer.calls?.some(({ id }) => !session.finder.results.has(id));
    if (round && isUnshown && call.toolSpecs.length === 0) round.speaksMidRound = step.isMidRound = true;
    if (answer.calls) session.rounds.set(agent, step);
    session.finder.noteAnswer(answer);
    session.busy = { fromMs: call.atMs, untilMs: response.atMs };
    session.steps.push(step);
    this.#steps.push(step);
    this.#latestInTurn = step;
    for (const { name } of answer.calls ?? []) this.#causes.set(`${agent} ${name}`, []);
    for (const made of answer.calls ?? []) this.#causes.get(`${agent} ${made.name}`)?.push({ step, call: made });
  }

  #seeTransition(transition: Transition): void {
    const { kind, stack, atMs } = transition;
    const [from, to] = [transition.from ?? "", transition.to ?? ""];
    const cause = this.#causeOf(transition);
    const session = this.#sessions.get(transition.session) ?? this.#main;
    if (kind === "spawn") {
      const parent =
        (cause && this.#sessions.get(cause.step.call.session)) ??
        this.#sessionsByStack.get(stack.slice(0, -(STACK_SEPARATOR + to).length)) ??
        this.#main;
      const isDuringCall = atMs < parent.busy.untilMs;
      const startMs = isDuringCall ? parent.busy.fromMs : parent.busy.untilMs;
      const child = { ...newSession({ fromMs: startMs, untilMs: startMs }), parent };
      child.isGuardrail = parent.isGuardrail || transition.cause === "guardrail";
      this.#sessions.set(transition.session, child);
      this.#sessionsByStack.set(stack, child);
      if (child.isGuardrail) return;
      const parallel = parent.openChildren++ > 0 || isDuringCall;
      parent.steps.push({ type: "move", move: "spawn", from, to, cause, parallel }, child.steps);
    } else if (kind === "return" && session.parent && session.depth === 0) {
      if (session.isGuardrail) return;
      const { parent } = session;
      parent.openChildren--;
      parent.busy = { ...parent.busy, untilMs: Math.max(parent.busy.untilMs, session.busy.untilMs) };
      session.steps.push({ type: "move", move: "report", from, to });
    } else if (kind !== "end") {
      this.#sessionsByStack.set(stack, session);
      if (kind === "start") return;
      if (kind !== "handoff") session.depth += kind === "delegate" ? 1 : -1;
      if (kind === "delegate" && cause) cause.step.delegates = true;
      session.steps.push({ type: "move", move: kind, from, to, cause });
    }
  }

  /** An inferred cause may name several tools, as in "tool a or b". */
  #causeOf({ cause, from }: Transition): ControlTransferStep["cause"] {
    if (!cause.startsWith("tool ")) return undefined;
    const names = cause.slice("tool ".length).split(" or ");
    const calls = names.map((name) => this.#causes.get(`${from} ${name}`)).find(Boolean) ?? [];
    return calls.length > 1 ? calls.shift() : calls[0];
  }
}

const newSession = (busy: Session["busy"]): Session => ({
  steps: [],
  finder: new NewMessageFinder(),
  rounds: new Map(),
  depth: 0,
  openChildren: 0,
  busy,
});
