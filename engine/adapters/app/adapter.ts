import { z } from "zod";
import type { AnyState } from "../../agents/definitions.ts";
import type { Adapter } from "../../host/adapter.ts";
import { InputError } from "../../input/errors.ts";
import { parseInput } from "../../input/parse-input.ts";
import { turnByTurn } from "../turn-by-turn.ts";
import { agentPatternsSchema, UNNAMED_AGENT } from "./agent-names.ts";
import { AppConversation, type OpenApp } from "./conversation.ts";
import { hookFrameworks } from "./frameworks/hooks.ts";
import { APP_PROVIDER_MODEL } from "./provider-model.ts";

export type { AppAnswer, AppContext } from "./conversation.ts";

const appOptionsSchema = z.strictObject({ agents: agentPatternsSchema.default({}) });
export type AppOptions = z.input<typeof appOptionsSchema>;

/** Runs an app as it ships, and answers its HTTP requests to model providers. `open` is called for each conversation. */
export function app<State = AnyState>(open: OpenApp<State>, options: AppOptions = {}): Adapter {
  if (typeof open !== "function") {
    throw new InputError("app() needs a function that starts a conversation, as in app(() => newConversation()).");
  }
  const { agents } = parseInput(appOptionsSchema, options, "The second argument of app()");
  // A framework's exporter may send what the app traced as it loaded, though no conversation follows.
  hookFrameworks();
  const adapter = turnByTurn(UNNAMED_AGENT, (context) => new AppConversation(context, open, agents), {
    replacesTools: false,
  });
  return { ...adapter, providerModel: APP_PROVIDER_MODEL, names: () => ({ agent: Object.keys(agents), tool: [] }) };
}
