/**
 * A script or a tape has answers for one conversation. In a perturbed run, the aligner gives each step only to a request
 * like the one that it answered in the unperturbed run, and notes where the script's output stops being valid.
 */
import type { ModelRequest, ModelResponse } from "../../engine/host/model.ts";
import type { Scope } from "../../engine/host/scope.ts";
import type { RunResult } from "../../engine/scenario/result.ts";
import {
  MAIN_SESSION_ID,
  type ModelRequested,
  type TraceEvent,
  turnDroppedOnPurposeBy,
} from "../../engine/trace/events.ts";
import { modelCallsOf, wasCancelledWhileHeard } from "../../engine/trace/model-calls.ts";
import type { Thread } from "../../engine/trace/thread.ts";
import { firstSeqAfterPlayback } from "../../engine/trace/views.ts";
import { deliverAfterLatency } from "../models/playback.ts";
import { fallbackAnswerTo } from "./fallback-answer.ts";
import type { PerturbedRunRecorder } from "./probe.ts";

/** The request that a step answered in the unperturbed run. */
interface RecordedStep {
  /** How many of the caller's own lines had been heard. */
  lines: number;
  hadTools: boolean;
  /** The tool results that were new, and how many of them were errors. */
  results: string;
  failures: number;
  /** A sub-agent's brief. */
  brief: string | undefined;
  latencyMs: number;
  response: ModelResponse;
  error: string | undefined;
  /** Its text was for the app to read, and the caller heard none of it. */
  isData: boolean;
}

/** By agent, the steps that were played. */
type RecordedStepsByAgent = ReadonlyMap<string, readonly RecordedStep[]>;

/** What a perturbed run must know of the unperturbed one. */
export interface UnperturbedRun {
  steps: RecordedStepsByAgent;
  callerLines: string[];
  /** All that its models said. */
  speech: string;
  /** Its tape lacked a request, so there is no whole conversation to carry a perturbed one on from. */
  missedTape: boolean;
  virtualMs: number;
}

/** The turn that `event` delivers, or drops at the app's wish. */
const turnDeliveredOrDroppedBy = (event: TraceEvent): number | undefined =>
  event.type === "delivery" ? event.turn : turnDroppedOnPurposeBy(event);

export function unperturbedRunOf({ events, messages, failures, virtualMs }: RunResult): UnperturbedRun {
  const steps = new Map<string, RecordedStep[]>();
  let lines = 0;
  const linesAt = events.map((event) => (turnDeliveredOrDroppedBy(event) ? ++lines : lines));
  const firstSeq = firstSeqAfterPlayback(events);
  const spoken = messages.flatMap(({ role, text }) => (role === "assistant" ? [text] : [])).join("\n");
  for (const call of modelCallsOf(events)) {
    const { agent, response, seq, atMs } = call;
    if (!response || call.discarded || seq < firstSeq) continue;
    if (response.cancelled && !response.heard) continue;
    // A speculative request answers a line that has yet to be delivered.
    const heard = (linesAt[seq] as number) + ((events[seq] as ModelRequested).speculative ? 1 : 0);
    if (!steps.has(agent)) steps.set(agent, []);
    const { text, parts, finishReason, error } = response;
    const calls = response.calls?.map(({ name, input }) => ({ name, input }));
    const isData = Boolean(text) && !calls?.length && !response.cancelled && !spoken.includes(`${text}`.trim());
    const answer = { latencyMs: response.atMs - atMs, response: { text, calls, parts, finishReason }, error, isData };
    steps.get(agent)?.push({ ...requestAlignmentFieldsOf(call), lines: heard, ...answer });
  }
  const callerLines = events
    .slice(firstSeq)
    .flatMap((event) => (event.type === "caller_turn" ? [event.said ?? event.text] : []));
  const speech = [...steps.values()].flatMap((each) => each.flatMap(({ response }) => response.text || [])).join(" ");
  return { steps, callerLines, speech, missedTape: failures.some(({ code }) => code === "bench.tape-miss"), virtualMs };
}

/** A date or a time since 1970 changes with every delay, and no script depends on it. */
const TIMESTAMP_PATTERN = /\d{4}-\d\d-\d\dT[\d:.]+|\d{10,}/g;

type AlignableRequest = Pick<ModelRequest, "thread" | "session" | "tools">;

function requestAlignmentFieldsOf({
  thread,
  session,
  tools,
}: AlignableRequest): Pick<RecordedStep, "results" | "failures" | "brief" | "hadTools"> {
  let [results, failures] = ["", 0];
  for (let rest = thread; rest.last && rest.last.role !== "assistant"; rest = rest.previous as Thread) {
    if (rest.last.role !== "tool") continue;
    results += rest.last.text.replace(TIMESTAMP_PATTERN, "");
    if (rest.last.failed) failures++;
  }
  const brief = session === MAIN_SESSION_ID ? undefined : thread.rewind(1).last?.text;
  return { results, failures, brief, hadTools: tools.length > 0 };
}

export class ScriptAligner {
  readonly #steps: RecordedStepsByAgent;
  readonly #probe: PerturbedRunRecorder;
  readonly #scope: Scope;
  readonly #played = new Map<string, number>();
  #read = 0;
  #lines = 0;
  #lastDeliveredTurn = 0;
  /** The script has been shown results that it was not written for, so its words may be false. */
  #stale = false;
  /** It has missed a failure or a line of the caller's, so its calls may be ones that no model would make. */
  #lost = false;

  constructor(steps: RecordedStepsByAgent, probe: PerturbedRunRecorder, scope: Scope) {
    this.#steps = steps;
    this.#probe = probe;
    this.#scope = scope;
  }

  /** How long the agent's model takes for its next step. */
  latencyOf(agent: string): number | undefined {
    const steps = this.#steps.get(agent) ?? [...this.#steps.values()][0] ?? [];
    return (steps[this.#advance(agent, 0)] ?? steps.at(-1))?.latencyMs;
  }

  /** Passes over the agent's next steps for as long as they make the calls that are named, and says whether any did. */
  skip(agent: string, names: readonly string[]): boolean {
    let left = names;
    for (;;) {
      const calls = this.#nextStep(agent, this.#linesHeard(), true)?.response.calls ?? [];
      if (calls.length === 0 || !calls.every(({ name }, at) => name === left[at])) return left.length < names.length;
      left = left.slice(calls.length);
      this.#advance(agent, 1);
    }
  }

  /** `ask` asks the script or the tape. It is given what answers if the tape lacks the request. */
  async respond(
    request: ModelRequest,
    ask: (onTapeMiss: () => Promise<ModelResponse>) => Promise<ModelResponse>,
  ): Promise<ModelResponse> {
    const { agent, cancellation, speculation } = request;
    const { events } = this.#scope.trace;
    const { hasDeparted } = this.#probe;
    const now = requestAlignmentFieldsOf(request);
    const heard = this.#linesHeard();
    const lines = speculation && !this.#probe.addedTurns.has(this.#lastDeliveredTurn + 1) ? heard + 1 : heard;
    const step = this.#nextStep(agent, lines, hasDeparted);
    if (!step || lines < step.lines || (step.hadTools && !now.hadTools)) return this.#answerWithoutStep(request);

    const seq = events.length;
    const changed = now.results !== step.results;
    this.#stale ||= changed;
    this.#lost ||= now.failures > step.failures || (changed && this.#probe.faulted);
    // A step that is cancelled or discarded goes back into its script. If it was heard, its calls are lost instead.
    const requestSeq = events.findLastIndex((event) => event.type === "model_request" && event.agent === agent);
    let [answered, isReturned] = [false, false];
    const giveBack = (): void => {
      if (wasCancelledWhileHeard(events, requestSeq)) this.#lost = true;
      else if (!isReturned) this.#advance(agent, -1);
      isReturned = true;
    };
    this.#advance(agent, 1);
    cancellation.onCancel(() => answered || giveBack());
    speculation?.onDiscard(giveBack);
    const repeatStep = (): Promise<ModelResponse> => {
      this.#stale = true;
      return deliverAfterLatency({ ...step, response: { ...step.response, scripted: true } }, request, this.#scope);
    };
    // After a departure, a script's own place no longer counts the steps that were skipped.
    const response = await (hasDeparted ? repeatStep() : ask(repeatStep)).finally(() => {
      answered = true;
    });
    if (this.#stale && response.text) this.#probe.unreliableSpeech.add(response.text);
    const misplaced = lines > step.lines || now.brief !== step.brief;
    if (!hasDeparted && (misplaced || (this.#lost && response.calls?.length))) this.#probe.divergedAt ??= seq;
    return response;
  }

  /** A model that `catchesUp` drops the steps that were for the caller's earlier lines. */
  #nextStep(agent: string, lines: number, catchesUp: boolean): RecordedStep | undefined {
    const steps = this.#steps.get(agent) ?? [];
    let step = steps[this.#advance(agent, 0)];
    while (catchesUp && step && step.lines < lines) step = steps[this.#advance(agent, 1)];
    return step;
  }

  #answerWithoutStep(request: ModelRequest): Promise<ModelResponse> {
    const earlier = this.#steps
      .get(request.agent)
      ?.findLast(({ response }) => response.text && !response.calls?.length);
    const data = earlier?.isData || request.wire?.request.output ? earlier?.response.text : undefined;
    const response = fallbackAnswerTo(request, data);
    this.#probe.noteFallbackAnswer(request, this.#scope);
    if (response.text) this.#probe.unreliableSpeech.add(response.text);
    const acts = request.wire?.request.output || response.calls;
    if (acts && !this.#probe.hasDeparted) this.#probe.divergedAt ??= this.#scope.trace.events.length;
    return deliverAfterLatency({ response, latencyMs: this.latencyOf(request.agent) }, request, this.#scope);
  }

  #advance(agent: string, by: number): number {
    const played = (this.#played.get(agent) ?? 0) + by;
    this.#played.set(agent, played);
    return played;
  }

  #linesHeard(): number {
    const { events } = this.#scope.trace;
    for (; this.#read < events.length; this.#read++) {
      const event = events[this.#read] as TraceEvent;
      if (event.type === "delivery") this.#lastDeliveredTurn = event.turn;
      if (event.type === "words_dropped" && event.injected && this.#probe.hasLostWords)
        [this.#stale, this.#lost] = [true, true];
      const turn = turnDeliveredOrDroppedBy(event);
      if (turn && !this.#probe.addedTurns.has(turn)) this.#lines++;
    }
    return this.#lines;
  }
}
