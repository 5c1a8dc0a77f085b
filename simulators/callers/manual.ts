import type { Line } from "../../engine/host/line.ts";
import type { Caller, Scope } from "../../engine/host/scope.ts";
import { requestWorldSuspension } from "../../engine/world/scheduler.ts";
import type { World } from "../../engine/world/world.ts";
import { playCallerScript } from "./script.ts";
import type { CallerScriptStep } from "./script-steps.ts";

/** Gives a waiting caller its next step, or with none has it leave. */
export type ResumeCaller = (step?: CallerScriptStep) => void;

/** A caller whose steps come from outside the run. Whenever the agents have settled, time stops until it is given one. */
export function manualCaller(onWaiting: (resume: ResumeCaller) => void): Caller {
  const nextStep = (line: Line, { clock }: Scope): Promise<CallerScriptStep | undefined> =>
    new Promise((resolve) =>
      requestWorldSuspension(clock as World, (resumeWorld) => {
        const resume: ResumeCaller = (step) => {
          resumeWorld();
          resolve(step);
        };
        if (line.ended) resume();
        else onWaiting(resume);
      }),
    );
  return {
    async call(line, scope) {
      for (await line.settled(); !line.ended; await line.settled()) {
        const step = await nextStep(line, scope);
        if (step === undefined) return;
        await playCallerScript([step], line, scope);
      }
    },
  };
}
