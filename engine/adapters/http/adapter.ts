import { type Adapter, ALL_CAPABILITIES } from "../../host/adapter.ts";
import { InputError } from "../../input/errors.ts";
import { parseInput } from "../../input/parse-input.ts";
import { UNNAMED_AGENT } from "../app/agent-names.ts";
import { APP_PROVIDER_MODEL } from "../app/provider-model.ts";
import { turnByTurn } from "../turn-by-turn.ts";
import { CommandAgent } from "./command-agent.ts";
import { type CommandAgentSettings, commandAgentSchema, type HttpAgentOptions, remoteAgentSchema } from "./options.ts";
import { RemoteAgent } from "./remote-agent.ts";

export { type HttpAgentOptions, httpAgentSchema } from "./options.ts";

const OPTIONS_SUBJECT = "An HTTP agent";
const REMOTE_AGENT_CAPABILITIES = {
  ...ALL_CAPABILITIES,
  replacesModel: false,
  replacesTools: false,
  observesPrompts: false,
};

/** An agent in any language: behind a URL, or in a server that each run starts from a command. */
export function httpAgent(given: string | HttpAgentOptions, ...ignored: never[]): Adapter {
  if (ignored.length > 0) throw new InputError("httpAgent() takes one argument: httpAgent({ url, ...options }).");
  if ("command" in Object(given)) return commandAdapter(parseInput(commandAgentSchema, given, OPTIONS_SUBJECT));
  const settings = parseInput(remoteAgentSchema, typeof given === "string" ? { url: given } : given, OPTIONS_SUBJECT);
  return turnByTurn(settings.name, (context) => new RemoteAgent(context, settings), REMOTE_AGENT_CAPABILITIES);
}

function commandAdapter(settings: CommandAgentSettings): Adapter {
  const { name, agents } = settings;
  return {
    ...turnByTurn(name ?? UNNAMED_AGENT, (context) => new CommandAgent(context, settings), { replacesTools: false }),
    providerModel: APP_PROVIDER_MODEL,
    startsServer: true,
    names: () => ({ agent: [...(name === undefined ? [] : [name]), ...Object.keys(agents)], tool: [] }),
  };
}
