/** `start()`: a call that a test drives step by step. */

import type { AnyState } from "../../../engine/agents/definitions.ts";
import { InputError } from "../../../engine/input/errors.ts";
import { parseInput } from "../../../engine/input/parse-input.ts";
import type { RunResult } from "../../../engine/scenario/result.ts";
import type { Scenario, ScenarioOptions } from "../../../engine/scenario/scenario.ts";
import { firstSeqAfterPlayback } from "../../../engine/trace/views.ts";
import { type CallerScriptStep, stepsSchema } from "../../../simulators/callers/script-steps.ts";
import { prepareRun, type RunOptions } from "../run.ts";
import { type CallTurn, createCallTurn } from "./call-turn.ts";
import { SteppedRun } from "./stepped-run.ts";

/** Each step resolves once the agents have settled, and rejects if they broke. Between steps, virtual time stands still. */
export interface OpenCall<State = AnyState> extends AsyncDisposable {
  /** What happened before the first step, other than in a playback. */
  readonly greeting: CallTurn<State>;
  /** The agents' state itself, as it is now. */
  readonly state: State;
  /** Whether the conversation is over, whoever ended it. */
  readonly hasEnded: boolean;
  say(text: string): Promise<CallTurn<State>>;
  press(keys: string): Promise<CallTurn<State>>;
  /** Stays silent for that much virtual time. */
  wait(silenceMs: number): Promise<CallTurn<State>>;
  hangUp(): Promise<CallTurn<State>>;
  /** Leaves, unless the conversation is over, and gives what `run()` gives. */
  end(): Promise<RunResult<State>>;
}

/** Opens a call for a scenario that has no `caller`. It resolves once the agents first wait for the caller. */
export async function start<State = AnyState>(
  given: Scenario | ScenarioOptions<State>,
  options: RunOptions = {},
): Promise<OpenCall<State>> {
  const prepared = prepareRun(given, options, "start()");
  const { name, caller, perturb } = prepared.job.scenario;
  if (caller) throw new InputError(`The scenario "${name}" has a caller. Leave that out for start(), or use run().`);
  if (perturb) throw new InputError(`The scenario "${name}" has perturb, which needs a caller. Use run().`);

  const run = new SteppedRun(prepared);
  const perform = async (functionName: string, step: CallerScriptStep): Promise<CallTurn<State>> => {
    const [parsed] = parseInput(stepsSchema, [step], `The argument of ${functionName}`);
    return createCallTurn(run, await run.step(functionName, parsed as CallerScriptStep));
  };
  return {
    greeting: createCallTurn(run, { ...(await run.begin()), start: firstSeqAfterPlayback(run.scope.trace.events) }),
    get state() {
      return run.scope.state as State;
    },
    get hasEnded() {
      return run.hasEnded;
    },
    say: (text) =>
      typeof text === "string"
        ? perform("say()", text)
        : Promise.reject(new InputError("say() takes the caller's words, as a string.")),
    press: (keys) => perform("press()", { press: keys }),
    wait: (silenceMs) => perform("wait()", { silenceMs }),
    hangUp: () => perform("hangUp()", { hangUp: true }),
    end: () => run.end() as Promise<RunResult<State>>,
    [Symbol.asyncDispose]: () => run.dispose(),
  };
}
