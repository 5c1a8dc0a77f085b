/** How the bench itself asks a model: as a simulated caller, or as a judge. */

import { ModelRequest, type ModelResponse, type PromptText } from "../../engine/host/model.ts";
import type { Model, Scope } from "../../engine/host/scope.ts";
import { errorMessageOf } from "../../engine/input/errors.ts";
import { MAIN_SESSION_ID, type Usage } from "../../engine/trace/events.ts";
import { BenchError } from "../../engine/trace/failure.ts";
import { incompleteReplyProblemOf } from "../../engine/trace/finish-reason.ts";
import type { Thread } from "../../engine/trace/thread.ts";
import { Cancellation } from "../../engine/world/cancellation.ts";
import { KEY_MARKERS } from "../tapes/simulator-keys.ts";

/** What a reader throws for an answer that cannot be used. The message completes "The judge ...". */
export class UnusableAnswerError extends Error {}

export interface AskOptions<Value> {
  by: "caller" | "judge";
  model: Model;
  instructions: string;
  thread: Thread;
  tapeKey: PromptText;
  cancellation?: Cancellation;
  read(text: string): Value;
  /** Told to the model after an answer that could not be used. */
  reminder: string;
  onUsage(usage: Usage): void;
}

const MAX_ASK_ATTEMPTS = 3;
const SIMULATOR_DISPLAY_NAMES = { caller: "The simulated caller", judge: "The judge" };
/** Small local models put their reasoning in the text, and their templates may omit the opening tag. */
const THINK_BLOCK_PATTERN = /<think(?:ing)?>[\s\S]*?(?:<\/think(?:ing)?>|$)/gi;
const UNOPENED_THINK_BLOCK_PATTERN = /^[\s\S]*<\/think(?:ing)?>/i;

/** Asks until `read` accepts an answer. If it never does, the fault is the bench's. */
export async function askWithRetry<Value>(scope: Scope, options: AskOptions<Value>): Promise<Value> {
  const { by, model, instructions, read, reminder, cancellation = new Cancellation() } = options;
  let { thread, tapeKey } = options;
  for (let attempt = 1; ; attempt++) {
    const prompt = { agent: by, session: MAIN_SESSION_ID, instructions, toolSpecs: [], thread, tapeKey, cancellation };
    const asking: Promise<ModelResponse & { error?: string }> = scope
      .callModel(model, new ModelRequest(prompt), by)
      .catch((thrown: unknown) =>
        thrown instanceof BenchError ? Promise.reject(thrown) : { error: errorMessageOf(thrown) },
      );
    const response = await asking;
    const { text = "", usage, error } = response;
    if (usage) options.onUsage(usage);
    try {
      if (error !== undefined) throw new UnusableAnswerError(`got an error from its model: ${error}`);
      const incomplete = incompleteReplyProblemOf(response);
      if (incomplete) throw new UnusableAnswerError(`gave a reply that ${incomplete.problem}`);
      const answer = text.replace(THINK_BLOCK_PATTERN, "").replace(UNOPENED_THINK_BLOCK_PATTERN, "").trim();
      if (answer === "") throw new UnusableAnswerError("said nothing");
      return read(answer);
    } catch (problem) {
      if (!(problem instanceof UnusableAnswerError)) throw problem;
      if (attempt === MAX_ASK_ATTEMPTS)
        throw new BenchError(
          `${SIMULATOR_DISPLAY_NAMES[by]} failed ${MAX_ASK_ATTEMPTS} times. Last, it ${problem.message}.`,
        );
      if (error !== undefined) continue;
      thread = thread.append({ role: "user", text: `(You ${problem.message}. ${reminder})` });
      tapeKey = { ...tapeKey, thread: tapeKey.thread.append({ role: "user", text: KEY_MARKERS.retry }) };
    }
  }
}
