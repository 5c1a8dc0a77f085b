/** Running: `(scenario, variant, trial, seed) -> conversation`. Nothing here judges what happens. */

import { adapterOf } from "../agents/runtime.ts";
import { CallerLine } from "../host/caller-line.ts";
import type { Line } from "../host/line.ts";
import { runMiddlewareChain } from "../host/middleware.ts";
import type { Caller, Scope } from "../host/scope.ts";
import { resolveVoiceSettings } from "../host/voice.ts";
import { errorMessageOf } from "../input/errors.ts";
import type { FinishedConversation } from "../scoring/grade.ts";
import { copyFieldsReadByPattern } from "../scoring/match.ts";
import { beginsTurnAfter } from "../trace/events.ts";
import { BenchError } from "../trace/failure.ts";
import { spendingFromEvents } from "../trace/spend.ts";
import { type StateSnapshot, snapshotState } from "../trace/state-snapshot.ts";
import type { Trace } from "../trace/trace.ts";
import { runFromEvents } from "../trace/views.ts";
import type { RunScope } from "./run-scope.ts";
import { requireCaller, type Scenario } from "./scenario.ts";
import { StallDetector } from "./stall.ts";

/** `scenario` already has its variant's overrides in place. */
export async function converse(scenario: Scenario, scope: RunScope): Promise<FinishedConversation> {
  const { model, models, instructions, expect } = scenario;
  const caller = requireCaller(scenario);
  const turnStates = new Map<number, unknown>();
  const snapshots: StateSnapshot[] = [];
  let line: CallerLine | undefined;

  const main = async (): Promise<void> => {
    try {
      scope.state = scenario.state ? scenario.state() : {};
      if (scope.state instanceof Promise) scope.state = await scope.state;
    } catch (error) {
      return scope.abort("bench.state", `The scenario's state threw: ${errorMessageOf(error)}`);
    }
    // Otherwise every tool that used the state would throw, and a scripted model would ignore those errors.
    if (scope.state === undefined) return scope.abort("bench.state", "The scenario's state returned nothing.");
    if (expect?.afterTurn) {
      onTurnEnd(scope.trace, (turn) => {
        const pattern = expect.afterTurn?.[turn]?.state;
        if (pattern === undefined) return;
        turnStates.set(turn, copyFieldsReadByPattern(scope.state, pattern));
        snapshots.push(snapshotState(scope.state, turn));
      });
    }
    // Opened now, so that a script which nobody ever asks still has its leftovers counted.
    for (const each of [model, ...Object.values(models ?? {})]) if (typeof each === "object") scope.open(each);
    line = new CallerLine(adapterOf(scenario), {
      scope,
      model,
      onStateReplaced: (replacement) => {
        scope.state = replacement;
      },
      models,
      state: scope.state,
      voice: resolveVoiceSettings(scenario.voice),
      instructions,
    });
    const watch = new StallDetector(line, scope.trace.events);
    scope.stalls = watch;
    scope.clock.onStuck = (spinning) => watch.releaseCaller(spinning);
    const agents = line.connection.run();
    void runCaller(caller, line, scope);
    await agents;
  };
  const waits = (): string[] =>
    line?.isIdle && !line.ended ? ["The caller waits for a cue that never comes"] : (line?.connection.waits?.() ?? []);
  const halted = await scope.runConversation(main, waits);
  const stopped = halted?.kind === "crash" ? halted : (scope.stalls?.failure ?? halted);
  const { events } = scope.trace;
  snapshots.push(snapshotState(scope.state, null));
  return { run: runFromEvents(events, scope.state), turnStates, snapshots, spend: spendingFromEvents(events), stopped };
}

async function runCaller(caller: Caller, line: Line, scope: Scope): Promise<void> {
  try {
    const steps = scope.middleware.map((each) => each.line);
    await runMiddlewareChain(steps, line, (wrapped) => caller.call(wrapped, scope));
    await line.idle();
    line.end("finished");
  } catch (error) {
    await scope.abort(
      "bench.caller",
      error instanceof BenchError ? error.message : `The caller broke: ${errorMessageOf(error)}`,
    );
  }
}

function onTurnEnd(trace: Trace, listener: (turn: number) => void): void {
  let turn = 0;
  trace.subscribe((event) => {
    if (beginsTurnAfter(turn, event) || event.type === "ending") listener(turn++);
  });
}
