/** Keeps the answers of live judges with their run, so that a regrade asks only what is new. */
import { hash } from "node:crypto";
import type { Middleware } from "../engine/host/middleware.ts";
import { restoreSecrets } from "../engine/input/placeholders.ts";
import { cachedSecrets, mapStrings } from "../engine/input/secrets.ts";
import type { Observations } from "../engine/scenario/observations.ts";
import { isLive } from "./live/live-model.ts";

/** Answers from `observed`, and adds to it each answer that it lacks. It goes before the tape. */
export function judgeAnswerMiddleware(observed: Observations): Middleware {
  const timesAsked = new Map<string, number>();
  return {
    model(call, next) {
      const { model, request } = call;
      if (request.agent !== "judge" || !request.tapeKey || !isLive(model)) return next(call);
      const { instructions, thread } = request.tapeKey;
      const asked = cachedSecrets().blank([model.settings, instructions, thread.slice().map(({ text }) => text)]);
      const key = hash("sha256", JSON.stringify(asked), "base64url").slice(0, 22);
      // The same request made twice in a run is two samples.
      const sample = timesAsked.get(key) ?? 0;
      timesAsked.set(key, sample + 1);
      const stored = observed.judgeAnswers?.[key]?.[sample];
      if (stored) return Promise.resolve(mapStrings(stored, restoreSecrets));
      return next(call).then((response) => {
        const { text, finishReason, rawFinishReason, usage } = response;
        const answers = [...(observed.judgeAnswers?.[key] ?? [])];
        answers[sample] = { text, finishReason, rawFinishReason, usage };
        observed.judgeAnswers = { ...observed.judgeAnswers, [key]: answers };
        return response;
      });
    },
  };
}
