import type { Middleware, SpeechService } from "../../engine/host/middleware.ts";
import type { ModelRequest, ModelResponse } from "../../engine/host/model.ts";
import type { Scope } from "../../engine/host/scope.ts";
import type { PerturbationObservations } from "../../engine/scenario/observations.ts";
import { isDeparture, type Perturbation } from "../../engine/scenario/perturbation.ts";
import type { Failure } from "../../engine/trace/failure.ts";
import { createOccurrenceCounter } from "./anchors.ts";
import type { TaskExitAttempt } from "./task-exit-attempt.ts";
import { type UnsetStateRead, watchUnsetState } from "./unset-state.ts";

/** A point in a run: how many events it had, and the time. */
export interface TracePosition {
  seq: number;
  atMs: number;
}

/** A call to a tool or a model that a perturbation could catch. */
export interface CallPosition extends TracePosition {
  name: string;
  nth: number;
}

export interface ModelCallPosition extends CallPosition {
  request: ModelRequest;
  /** Unset if it failed or was cancelled. */
  response?: ModelResponse;
}

/** What is observed in one perturbed run, beside its trace. */
export class PerturbedRunRecorder {
  /** The perturbations that happened, each with the number of events before it. */
  readonly fired = new Map<Perturbation, number>();
  /** Each time that a timer fired. They show the waits inside a tool, which no event does. */
  readonly steps: TracePosition[] = [];
  readonly toolCalls: (CallPosition & { agent: string })[] = [];
  readonly modelCalls: ModelCallPosition[] = [];
  readonly speechCalls: (CallPosition & { name: SpeechService })[] = [];
  /** Where the caller began each line of its own, and then where it had no more to say. */
  readonly lines: (TracePosition & { canPause: boolean })[] = [];
  /** The numbers of the caller's turns that were no line of its own. */
  readonly addedTurns = new Set<number>();
  /** The agents whose model is a fixed script. */
  readonly scripted = new Set<string>();
  /** The event at which a script first acted on something that it was not written for. */
  divergedAt: number | undefined;
  /** Speech that the script gave out of context, which `always` ignores. */
  readonly unreliableSpeech = new Set<string>();
  /** The `seq` of each model request that got a fallback answer. */
  readonly #fallbackRequests: number[] = [];
  /** All that the models said in the unperturbed run. */
  unperturbedSpeech = "";
  /** Whether a tool or a model has been made to fail. */
  faulted = false;
  /** Whether recognition has been made to fail. */
  hasLostWords = false;
  /** Whether the model has made another choice. All that it does from then on is a choice that a model could make. */
  hasDeparted = false;
  /** Set once the model has begun to try every tool. */
  exitAttempt: TaskExitAttempt | undefined;
  readonly unsetStateReads: UnsetStateRead[] = [];

  /** Notes each timer, and each call that a perturbation could catch. */
  middleware(scope: Scope): Middleware {
    const [countTool, countModel] = [createOccurrenceCounter(), createOccurrenceCounter()];
    const countSpeech = createOccurrenceCounter();
    const now = (): TracePosition => ({ seq: scope.trace.events.length, atMs: scope.clock.nowMs });
    watchUnsetState(scope, (read) => this.unsetStateReads.push(read));
    return {
      onTimer: () => this.steps.push(now()),
      tool: (call, next) => {
        this.toolCalls.push({ name: call.name, agent: call.agent, nth: countTool(call.name), ...now() });
        return next(call);
      },
      speech: (name, next) => {
        this.speechCalls.push({ name, nth: countSpeech(name), ...now() });
        return next(name);
      },
      model: async (call, next) => {
        const { request } = call;
        if (call.model.scripted) this.scripted.add(request.agent);
        if (call.by !== "agent") return next(call);
        const position: ModelCallPosition = { name: request.agent, nth: countModel(request.agent), request, ...now() };
        this.modelCalls.push(position);
        position.response = await next(call);
        return position.response;
      },
    };
  }

  /** What grading and reports read of it. */
  observations(perturb: readonly Perturbation[], unperturbedFailures: readonly Failure[]): PerturbationObservations {
    const [fired, addedTurns, unreliableSpeech] = [[...this.fired], [...this.addedTurns], [...this.unreliableSpeech]];
    const { divergedAt, unperturbedSpeech } = this;
    const speech = { unreliableSpeech, unperturbedSpeech, fallbackRequests: this.#fallbackRequests };
    return { perturb, fired, addedTurns, divergedAt, ...speech, unperturbedFailures };
  }

  restore(observed: PerturbationObservations): void {
    const { fired, addedTurns, divergedAt, unreliableSpeech, unperturbedSpeech = "", fallbackRequests = [] } = observed;
    for (const [perturbation, seq] of fired) this.fire(perturbation, seq);
    for (const turn of addedTurns) this.addedTurns.add(turn);
    for (const text of unreliableSpeech) this.unreliableSpeech.add(text);
    this.#fallbackRequests.push(...fallbackRequests);
    this.divergedAt = divergedAt;
    this.unperturbedSpeech = unperturbedSpeech;
  }

  noteFallbackAnswer({ agent, session }: ModelRequest, { trace }: Scope): void {
    this.#fallbackRequests.push(
      trace.events.findLastIndex(
        (event) => event.type === "model_request" && event.agent === agent && event.session === session,
      ),
    );
  }

  fire(perturbation: Perturbation, seq: number): void {
    if (!this.fired.has(perturbation)) this.fired.set(perturbation, seq);
    this.faulted ||= "fails" in perturbation && !("speech" in perturbation);
    this.hasLostWords ||= "fails" in perturbation && "speech" in perturbation && perturbation.speech === "recognition";
    this.hasDeparted ||= isDeparture(perturbation);
  }
}
