/**
 * A scripted model ignores its input. In a perturbed run, the aligner gives each step only to a request like the one
 * that it answered in the unperturbed run, and notes where the script's output stops being valid.
 */
import type { ModelRequest, ModelResponse } from "../../engine/host/model.ts";
import type { Scope } from "../../engine/host/scope.ts";
import type { RunResult } from "../../engine/scenario/result.ts";
import { MAIN_SESSION_ID, type ModelRequested, type TraceEvent, turnExcusedBy } from "../../engine/trace/events.ts";
import { modelCallsOf, wasCancelledWhileHeard } from "../../engine/trace/model-calls.ts";
import type { Thread } from "../../engine/trace/thread.ts";
import { firstSeqAfterPlayback } from "../../engine/trace/views.ts";
import { deliverAfterLatency } from "../models/playback.ts";
import type { PerturbationProbe } from "./probe.ts";

/** The answer to a request that the script has no step for. It claims nothing and does nothing. */
export const UNSCRIPTED_REPLY_TEXT = "I see.";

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
  text: string | undefined;
}

/** By agent, the steps that were played. */
type RecordedStepsByAgent = ReadonlyMap<string, readonly RecordedStep[]>;

/** What a perturbed run must know of the unperturbed one. */
export interface UnperturbedRun {
  steps: RecordedStepsByAgent;
  virtualMs: number;
}

/** The turn that `event` delivers, or drops at the app's wish. */
const turnSettledBy = (event: TraceEvent): number | undefined =>
  event.type === "delivery" ? event.turn : turnExcusedBy(event);

export function unperturbedRunOf({ events, virtualMs }: RunResult): UnperturbedRun {
  const steps = new Map<string, RecordedStep[]>();
  let lines = 0;
  const linesAt = events.map((event) => (turnSettledBy(event) ? ++lines : lines));
  const firstSeq = firstSeqAfterPlayback(events);
  for (const call of modelCallsOf(events)) {
    const { agent, response, seq, atMs } = call;
    if (!response || call.discarded || seq < firstSeq) continue;
    if (response.cancelled && !response.heard) continue;
    // A speculative request answers a line that has yet to be delivered.
    const heard = (linesAt[seq] as number) + ((events[seq] as ModelRequested).speculative ? 1 : 0);
    if (!steps.has(agent)) steps.set(agent, []);
    const answer = { latencyMs: response.atMs - atMs, text: response.text };
    steps.get(agent)?.push({ ...requestAlignmentFieldsOf(call), lines: heard, ...answer });
  }
  return { steps, virtualMs };
}

/** A date or a time since 1970 changes with every delay, and no script depends on it. */
const TIMESTAMP_PATTERN = /\d{4}-\d\d-\d\dT[\d:.]+|\d{10,}/g;

type AlignedRequestFields = Pick<ModelRequest, "thread" | "session" | "tools">;

function requestAlignmentFieldsOf({
  thread,
  session,
  tools,
}: AlignedRequestFields): Omit<RecordedStep, "lines" | "latencyMs" | "text"> {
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
  readonly #probe: PerturbationProbe;
  readonly #scope: Scope;
  readonly #played = new Map<string, number>();
  #read = 0;
  #lines = 0;
  #lastDeliveredTurn = 0;
  /** The script has been shown results that it was not written for, so its words may be false. */
  #stale = false;
  /** It has missed a failure or a line of the caller's, so its calls may be ones that no model would make. */
  #lost = false;

  constructor(steps: RecordedStepsByAgent, probe: PerturbationProbe, scope: Scope) {
    this.#steps = steps;
    this.#probe = probe;
    this.#scope = scope;
  }

  async respond(request: ModelRequest, askScript: () => Promise<ModelResponse>): Promise<ModelResponse> {
    const { agent, cancellation, speculation } = request;
    const { events } = this.#scope.trace;
    const steps = this.#steps.get(agent) ?? [];
    const step = steps[this.#advance(agent, 0)];
    const now = requestAlignmentFieldsOf(request);
    const heard = this.#linesHeard(events);
    const lines = speculation && !this.#probe.addedTurns.has(this.#lastDeliveredTurn + 1) ? heard + 1 : heard;
    if (!step || lines < step.lines || (step.hadTools && !now.hadTools)) {
      const text = this.#unscriptedText(request, steps);
      this.#probe.unreliableSpeech.add(text);
      return deliverAfterLatency(
        { response: { text, scripted: true }, latencyMs: (step ?? steps.at(-1))?.latencyMs },
        request,
        this.#scope,
      );
    }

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
    const response = await askScript().finally(() => {
      answered = true;
    });
    if (this.#stale && response.text) this.#probe.unreliableSpeech.add(response.text);
    const misplaced = lines > step.lines || now.brief !== step.brief;
    if (misplaced || (this.#lost && response.calls?.length)) this.#probe.divergedAt ??= seq;
    return response;
  }

  /** Plain words would break an app that asks for JSON, as no provider does. It gets an answer that it took before. */
  #unscriptedText({ wire }: ModelRequest, steps: readonly RecordedStep[]): string {
    const json = wire?.request.output && steps.findLast(({ text }) => text !== undefined)?.text;
    if (json) this.#probe.divergedAt ??= this.#scope.trace.events.length;
    return json ?? UNSCRIPTED_REPLY_TEXT;
  }

  #advance(agent: string, by: number): number {
    const played = (this.#played.get(agent) ?? 0) + by;
    this.#played.set(agent, played);
    return played;
  }

  #linesHeard(events: readonly TraceEvent[]): number {
    for (; this.#read < events.length; this.#read++) {
      const event = events[this.#read] as TraceEvent;
      if (event.type === "delivery") this.#lastDeliveredTurn = event.turn;
      const turn = turnSettledBy(event);
      if (turn && !this.#probe.addedTurns.has(turn)) this.#lines++;
    }
    return this.#lines;
  }
}
