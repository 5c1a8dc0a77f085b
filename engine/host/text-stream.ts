import type { Prompt } from "./model.ts";
import type { Answer } from "./model-log.ts";
/** Gives `onText` all of an answer's text, even from a model that does not stream, and none once it is cancelled. */
export class TextStream {
  /** All that has arrived. */
  text = "";
  readonly #prompt: Prompt;

  constructor(prompt: Prompt) {
    this.#prompt = prompt;
  }

  readonly push = (text: string, isRest?: true): void => {
    this.text += text;
    if (text !== "" && this.#prompt.cancellation.reason === undefined) this.#prompt.onText?.(text, isRest);
  };

  readonly finish = (answer: Answer): Answer => {
    if (!answer.wire) this.push(answer.text?.slice(this.text.length) ?? "", true);
    return answer;
  };
}
