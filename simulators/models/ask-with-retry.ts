/** How the bench itself asks a model: as a simulated caller, or as a judge. */

import { ModelRequest, type ModelResponse } from "../../engine/host/model.ts";
import type { Model, Scope } from "../../engine/host/scope.ts";
import { messageOf } from "../../engine/input/errors.ts";
import { MAIN_SESSION, type Usage } from "../../engine/trace/events.ts";
import { BenchError } from "../../engine/trace/failure.ts";
import type { Thread } from "../../engine/trace/thread.ts";
import { Cancellation } from "../../engine/world/cancellation.ts";

/** What a reader throws for an answer that cannot be used. The message completes "The judge ...". */
export class UnusableAnswer extends Error {}

export interface AskOptions<Value> {
  by: "caller" | "judge";
  model: Model;
  instructions: string;
  thread: Thread;
  cancellation?: Cancellation;
  read(text: string): Value;
  /** Told to the model after an answer that could not be used. */
  reminder: string;
  onUsage(usage: Usage): void;
}

const ATTEMPTS = 3;
const ASKER_NAMES = { caller: "The simulated caller", judge: "The judge" };
/** Small local models put their reasoning in the text, and their templates may omit the opening tag. */
const THINK_BLOCK = /<think(?:ing)?>[\s\S]*?(?:<\/think(?:ing)?>|$)/gi;
const UNOPENED_THINK_BLOCK = /^[\s\S]*<\/think(?:ing)?>/i;

/** Asks until `read` accepts an answer. If it never does, the fault is the bench's. */
export async function askWithRetry<Value>(scope: Scope, options: AskOptions<Value>): Promise<Value> {
  const { by, model, instructions, read, reminder, cancellation = new Cancellation() } = options;
  let { thread } = options;
  for (let attempt = 1; ; attempt++) {
    const prompt = { agent: by, session: MAIN_SESSION, instructions, toolSpecs: [], thread, cancellation };
    const asking: Promise<ModelResponse & { error?: string }> = scope
      .callModel(model, new ModelRequest(prompt), by)
      .catch((thrown: unknown) =>
        thrown instanceof BenchError ? Promise.reject(thrown) : { error: messageOf(thrown) },
      );
    const { text = "", usage, error } = await asking;
    if (usage) options.onUsage(usage);
    try {
      if (error !== undefined) throw new UnusableAnswer(`got an error from its model: ${error}`);
      const answer = text.replace(THINK_BLOCK, "").replace(UNOPENED_THINK_BLOCK, "").trim();
      if (answer === "") throw new UnusableAnswer("said nothing");
      return read(answer);
    } catch (problem) {
      if (!(problem instanceof UnusableAnswer)) throw problem;
      if (attempt === ATTEMPTS)
        throw new BenchError(`${ASKER_NAMES[by]} failed ${ATTEMPTS} times. Last, it ${problem.message}.`);
      if (error === undefined) thread = thread.append({ role: "user", text: `(You ${problem.message}. ${reminder})` });
    }
  }
}
