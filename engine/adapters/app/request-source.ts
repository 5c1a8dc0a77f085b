/** What a `ModelEndpoint` must be told of a request, since the wire does not say it. */
import type { ApiRequest, ApiToolCall } from "../../formats/api.ts";
import type { Prompt } from "../../host/model.ts";
import type { Answer } from "../../host/model-log.ts";
import type { HistoryItem } from "../../trace/history-item.ts";

export interface RequestSource {
  /** False once the request must not reach a provider, a tape or a script. */
  readonly isOpen: boolean;
  /** Fails the run. */
  report(message: string): void;
  /** Who asks with these instructions. What it throws ends the run. */
  askerOf(instructions: string): RequestingAgent;
}

export interface RequestingAgent {
  readonly agent: string;
  /** The model to ask the provider for, in place of the request's. */
  readonly model: string | undefined;
  /** The first system message as the variant has it. Nothing if the variant's function failed, which has ended the run. */
  replaceInstructions(own: string): string | undefined;
  place(items: readonly HistoryItem[]): RequestInSession;
}

export interface RequestInSession extends Pick<Prompt, "session" | "thread" | "speculation" | "format1"> {
  /** Takes the answer, even one that failed, and gives its calls under the ids that the app is to see. */
  admit(answer: Answer, request: ApiRequest): ApiToolCall[];
}
