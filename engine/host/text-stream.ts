import type { Prompt } from "./model.ts";
import type { Answer } from "./model-log.ts";
/** Gives `onText` all of an answer's text, even from a model that does not stream, and none once it is cancelled. */
export class TextStream {
  readonly #prompt: Prompt;
  #length = 0;

  constructor(prompt: Prompt) {
    this.#prompt = prompt;
  }

  readonly push = (text: string, isRest?: true): void => {
    this.#length += text.length;
    if (text !== "" && this.#prompt.cancellation.reason === undefined) this.#prompt.onText?.(text, isRest);
  };

  readonly finish = (answer: Answer): Answer => {
    if (!answer.wire) this.push(answer.text?.slice(this.#length) ?? "", true);
    return answer;
  };
}
