/** With TAU_MODEL set, a suite runs its tasks on that model, against callers that a model plays. */
import { type Caller, liveModel, type Model, simulatedCaller } from "offbook";

/** Gives a task's model, and a caller with that goal. */
export type ModelAndCallerFactory = (goal: string) => { model: Model; caller: Caller };

/** The tasks say who the caller is, so no persona may be drawn. */
const CALLER_PERSONA =
  "You are the customer that your goal describes. Tell the agent one thing at a time, in your own words.";

function modelAndCallerFactoryFor(name: string): ModelAndCallerFactory {
  const { TAU_BASE_URL: baseURL, TAU_API_KEY: apiKey, TAU_CALLER_MODEL: callerName } = process.env;
  if (!baseURL) throw new Error(`Set TAU_BASE_URL to the OpenAI-compatible API that serves ${name}.`);
  const model = liveModel({ baseURL, apiKey, model: name });
  const callerModel = liveModel({ baseURL, apiKey, model: callerName || name });
  return (goal) => ({ model, caller: simulatedCaller({ goal, persona: CALLER_PERSONA, model: callerModel }) });
}

export const liveModelAndCaller: ModelAndCallerFactory | undefined = process.env.TAU_MODEL
  ? modelAndCallerFactoryFor(process.env.TAU_MODEL)
  : undefined;
