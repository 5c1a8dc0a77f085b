import { adapterOf } from "../agents/runtime.ts";
import { CallerLine } from "../host/caller-line.ts";
import type { Line } from "../host/line.ts";
import { chain } from "../host/middleware.ts";
import { voiceOf } from "../host/voice.ts";
import { messageOf } from "../input/errors.ts";
import { stateMiss, unmet } from "../scoring/expect/expect.ts";
import { BenchError, type Miss, userFrames } from "../scoring/failure.ts";
import { violationsOf } from "../scoring/invariants.ts";
import { type Run, readRun } from "../trace/views.ts";
import { type EnvironmentOptions, RunEnvironment } from "./environment.ts";
import { type RunResult, resultOf } from "./result.ts";
import type { Check, Scenario } from "./scenario.ts";

/** `scenario` already has the overrides of `options.key.variant` in place. */
export async function runOnce(scenario: Scenario, options: EnvironmentOptions): Promise<RunResult> {
  const environment = new RunEnvironment(scenario, options);
  const { events } = environment.trace;
  const stateMisses = new Map<number, Miss>();
  let state: unknown;
  let line: CallerLine | undefined;

  const converse = async (): Promise<void> => {
    try {
      state = scenario.state ? scenario.state() : {};
      if (state instanceof Promise) state = await state;
    } catch (error) {
      return environment.abort("bench", `The scenario's state threw: ${messageOf(error)}`);
    }
    // Each tool that used it would throw, and a script would carry on past those errors.
    if (state === undefined) return environment.abort("bench", "The scenario's state returned nothing.");
    if (scenario.expect?.afterTurn) watchState(environment, scenario, state, stateMisses);
    const replaced =
      scenario.agent.kind === "adapter" &&
      scenario.agent.model &&
      Object.keys(scenario.tools ?? {}).find((name) => name !== "*");
    if (replaced)
      return environment.abort("bench", `The agent runs its own tools, so nothing can stand in for ${replaced}.`);
    // Opened now, so that a script which nobody ever asks still has its leftovers counted.
    environment.open(scenario.model);
    const { model, instructions } = scenario;
    line = new CallerLine(adapterOf(scenario), {
      scope: environment,
      model,
      state,
      voice: voiceOf(scenario.voice),
      instructions,
    });
    const agents = line.connection.run();
    void holdCall(environment, scenario, line);
    await agents;
  };
  const waits = (): string[] =>
    line?.isSettled && !line.ended
      ? ["The caller waits for a cue that never comes"]
      : (line?.connection.waits?.() ?? []);
  const finished = await environment.play(converse, waits);

  const run = readRun(events, state);
  const { failures } = environment;
  events.forEach((event, seq) => {
    if (event.type === "error") failures.push({ kind: "agent", message: `${event.agent}: ${event.message}`, seq });
  });
  if (finished) {
    for (const violation of violationsOf(events)) failures.push({ kind: "invariant", ...violation });
    if (scenario.expect) failures.push(...unmet(scenario.expect, run, stateMisses));
    if (scenario.check) await runCheck(environment, "check", scenario.check, run);
    if (scenario.always) await runCheck(environment, "always", scenario.always, run);
    // Last, since a judge may share its script with the agents.
    if (line?.ended === "finished" || line?.ended === "agent")
      failures.push(...environment.leftovers().map((message) => ({ kind: "script" as const, message })));
  }
  return resultOf(options.key, run, failures);
}

async function holdCall(environment: RunEnvironment, { caller }: Scenario, line: Line): Promise<void> {
  try {
    const steps = environment.middleware.map((each) => each.line);
    await chain(steps, line, (wrapped) => caller.call(wrapped, environment));
    await line.settled();
    line.end("finished");
  } catch (error) {
    environment.abort("bench", `The caller broke: ${messageOf(error)}`);
  }
}

/** Looks at the state as each turn's stretch closes. */
function watchState(
  environment: RunEnvironment,
  { expect }: Scenario,
  state: unknown,
  misses: Map<number, Miss>,
): void {
  let turn = 0;
  environment.trace.subscribe((event) => {
    if (event.type !== "caller_turn" && event.type !== "ending") return;
    const miss = stateMiss(expect?.afterTurn?.[turn], state);
    if (miss) misses.set(turn, miss);
    turn++;
  });
}

/** Each check gets a fresh world, in which the conversation's leftover timers cannot fire. */
function runCheck(
  environment: RunEnvironment,
  kind: "check" | "always",
  check: Check<unknown>,
  run: Run<unknown>,
): Promise<boolean> {
  const attempt = async (): Promise<void> => {
    try {
      if ((await check(run, environment)) === false)
        environment.failures.push({ kind, message: `${kind} returned false.` });
    } catch (error) {
      const message = messageOf(error);
      environment.failures.push(
        error instanceof BenchError ? { kind: "bench", message } : { kind, message, stack: userFrames(error) },
      );
    }
  };
  return environment.play(attempt, () => [`The scenario waits for its ${kind}`]);
}
