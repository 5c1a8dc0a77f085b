/** What history keeps for a provider, to hand back in later requests. Other providers are never shown it. */
import type { LanguageModelV3Message, SharedV3ProviderOptions } from "@ai-sdk/provider";

/** What specs v3 and v4 share, and v4's `custom` parts. */
export type AssistantPart =
  | Extract<LanguageModelV3Message, { role: "assistant" }>["content"][number]
  | { type: "custom"; kind: string; providerOptions?: SharedV3ProviderOptions };

/** On a message: all of the response but the calls that the agents run. */
export interface ProviderMessageData {
  provider: string;
  parts: AssistantPart[];
  /** The `PromptHash` of its request, if it has signed reasoning. Claude refuses that after any other prompt. */
  promptHash?: string;
}

export interface ProviderToolCallData {
  provider: string;
  id: string;
  providerOptions?: SharedV3ProviderOptions;
}

export function joinTextParts(parts: readonly AssistantPart[]): string {
  return parts.map((part) => (part.type === "text" ? part.text : "")).join("");
}
