/** Gives the scorers a stored run in place of a conversation. What they need and the store lacks is an error. */

import { ANY_AGENT, type Responder, type UnusedScriptSteps } from "../host/model.ts";
import type { Model } from "../host/scope.ts";
import { hasSecretPlaceholder, restoreSecrets, SECRET_PLACEHOLDER_PATTERN } from "../input/placeholders.ts";
import type { FinishedConversation, Scorer } from "../scoring/grade.ts";
import { restoreSecretsInEvents } from "../trace/blanked-events.ts";
import type { TraceEvent } from "../trace/events.ts";
import { createBenchError, createFailure, type Failure } from "../trace/failure.ts";
import { restoreState, type StoredState, unreadableObject } from "../trace/restore-state.ts";
import { spendingFromEvents } from "../trace/spend.ts";
import { runFromEvents } from "../trace/views.ts";
import { createPrivateField } from "../world/private-field.ts";
import { owningWorld, type WorldOptions } from "../world/world.ts";
import { unobservedNameFailure } from "./names.ts";
import type { Observations } from "./observations.ts";
import { RunScope, type RunScopeOptions } from "./run-scope.ts";
import type { Scenario } from "./scenario.ts";

export interface StoredRun {
  digest: string;
  eventsJson: string;
  statesJson: string;
  observed: Observations;
}

export const cannotRegradeMessage = (problem: string): string =>
  `The run cannot be regraded: ${problem}\nRun the scenario again, with offbook run.`;

/** The name under which a judge takes the steps of a scripted model. */
const JUDGE_SCRIPT_NAME = "judge";

const scopesByRun = createPrivateField<WorldOptions, StoredRunScope>();

/** The scope of the stored run that the running code is grading. */
export function currentStoredRunScope(): StoredRunScope | undefined {
  const world = owningWorld();
  return world && scopesByRun.get(world.options);
}

export class StoredRunScope extends RunScope {
  readonly #scenario: Scenario;
  readonly #stored: StoredRun;
  #problem: string | undefined;
  /** Whether the steps under `JUDGE_SCRIPT_NAME` are a judge's, which is asked again, and not an agent's. */
  #replaysJudgeScript = false;

  constructor(scenario: Scenario, options: RunScopeOptions, stored: StoredRun) {
    super(scenario, options);
    this.#scenario = scenario;
    this.#stored = stored;
    Object.assign(this.observed, stored.observed);
    scopesByRun.set(this.clock.options, this);
  }

  /** Makes the scorer that is running an error, even if its code catches the error that this returns. */
  cannotKnow(problem: string): Error {
    this.#problem ??= problem;
    return createBenchError("bench.regrade", cannotRegradeMessage(problem));
  }

  /** `scorer`, with its outcome replaced if it has needed what cannot be known. */
  guarded(scorer: Scorer): Scorer {
    const recover = (error: unknown): Failure[] => this.#takeProblem() ?? throwError(error);
    return {
      ...scorer,
      score: (conversation, scope, earlier) => {
        try {
          const outcome = scorer.score(conversation, scope, earlier);
          if (outcome instanceof Promise) return outcome.then((settled) => this.#takeProblem() ?? settled, recover);
          return this.#takeProblem() ?? outcome;
        } catch (error) {
          return recover(error);
        }
      },
    };
  }

  restoreConversation(): FinishedConversation {
    const scenario = this.#scenario;
    const { eventsJson, statesJson, observed } = this.#stored;
    const parsed: TraceEvent[] = JSON.parse(eventsJson);
    const isBlanked = hasSecretPlaceholder(eventsJson);
    const { events } = this.trace;
    for (const event of isBlanked ? restoreSecretsInEvents(parsed) : parsed) events.push(event);
    this.trace.closed = true;
    this.clock.nowMs = observed.endMs ?? events.at(-1)?.atMs ?? 0;
    this.#openJudgeScript();
    this.#restoreObservations(observed);

    const states: StoredState[] = JSON.parse(statesJson);
    const stateAfter = (turn: number | null): unknown => {
      const stored = states.find((each) => each.turn === turn);
      const unstored = `the state after turn ${turn} was not stored, since afterTurn had no state for that turn.`;
      if (stored) return restoreState(stored, (problem) => this.cannotKnow(problem));
      return unreadableObject(() => this.cannotKnow(unstored));
    };
    const turns = Object.keys(scenario.expect?.afterTurn ?? {}).map(Number);
    this.state = stateAfter(null);
    return {
      run: runFromEvents(events, this.state),
      turnStates: new Map(turns.map((turn) => [turn, stateAfter(turn)])),
      snapshots: [],
      spend: spendingFromEvents(events),
      stopped:
        observed.stopped ?? unobservedNameFailure(scenario, this) ?? (isBlanked ? this.#secretFailure() : undefined),
    };
  }

  override open(model: Model): Responder {
    const { model: main, models = {} } = this.#scenario;
    if (model.scripted?.includes(ANY_AGENT) && [main, ...Object.values(models)].includes(model))
      throw this.cannotKnow('its judge shares the steps under "*" with the agents. Give the judge a model of its own.');
    return super.open(model);
  }

  override leftovers(): UnusedScriptSteps[] {
    const isJudges = ({ agent }: UnusedScriptSteps): boolean => this.#replaysJudgeScript && agent === JUDGE_SCRIPT_NAME;
    const fresh = super.leftovers().filter((each) => isJudges(each) || each.agent === ANY_AGENT);
    return [...(this.#stored.observed.leftovers ?? []).filter((each) => !isJudges(each)), ...fresh];
  }

  override async drain(): Promise<Failure | undefined> {
    return this.#stored.observed.drainFailure;
  }

  #takeProblem(): Failure[] | undefined {
    const problem = this.#problem;
    this.#problem = undefined;
    return problem === undefined
      ? undefined
      : [createFailure("bench.regrade", { message: cannotRegradeMessage(problem) })];
  }

  #restoreObservations(observed: Observations): void {
    const { scriptProgress } = this;
    this.errorDetails = observed.errorDetails;
    scriptProgress.leftAfterSettling = observed.leftAfterSettling ?? false;
    for (const text of observed.unsaidLines ?? []) scriptProgress.plan(text);
    scriptProgress.unsaidByHumans.push(...(observed.unsaidByHumans ?? []));
    // Today's stand-ins and faults have registered themselves, but are never called.
    this.standInCalls.clear();
    this.missedFaults.length = 0;
    for (const [name, count] of observed.standInCalls ?? []) this.standInCalls.set(name, count);
    for (const [kind, name, reason] of observed.unobservedNames ?? []) this.unobservedNames[kind].set(name, reason);
    for (const [id, thrown] of observed.toolBugs ?? []) {
      const stack = thrown?.stack?.replace(/^/gm, " ");
      this.toolBugs.set(id, thrown && Object.assign(new Error(), thrown, { stack }));
    }
    this.missedFaults.push(() => observed.missedFaults ?? []);
  }

  /** Opened now, so that steps which no judge asks for are left over. */
  #openJudgeScript(): void {
    const { model } = this.#scenario;
    this.#replaysJudgeScript = !this.trace.events.some(
      (event) => event.type === "model_request" && event.agent === JUDGE_SCRIPT_NAME,
    );
    if (!model?.scripted?.includes(JUDGE_SCRIPT_NAME)) return;
    if (model.scripted.includes(ANY_AGENT)) this.#replaysJudgeScript = false;
    else this.open(model);
  }

  /** A check that a secret is never said would pass on its placeholder. */
  #secretFailure(): Failure | undefined {
    const { expect, check, always, scores } = this.#scenario;
    const [placeholder] = restoreSecrets(this.#stored.eventsJson).match(SECRET_PLACEHOLDER_PATTERN) ?? [];
    if (!placeholder || !(expect || check || always || scores)) return undefined;
    const problem = `its trace has ${placeholder} for a secret, and the environment does not give that text.`;
    return createFailure("bench.regrade", {
      message: cannotRegradeMessage(problem),
      seq: this.trace.events.length - 1,
    });
  }
}

function throwError(error: unknown): never {
  throw error;
}
