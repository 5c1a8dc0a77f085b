/**
 * `asTool`, a guardrail's agent and a plain `run()` in a tool all make a runner of their own, which the adapter's
 * options and the scenario's model must reach too. So `Runner.prototype.run` is wrapped, around the wrapper of `app()`.
 */
import * as sdk from "@openai/agents";
import { wrapMethod } from "../../world/replace.ts";
import { conversationStorage } from "../app/current-conversation.ts";
import { OPENAI_AGENTS_HOOK, OPENAI_TRACE_EXPORT_HOOK } from "../app/frameworks/openai-agents.ts";
import { currentSdkRun, type SdkRun } from "../app/frameworks/openai-agents-run.ts";
import { APP_PROVIDER_MODEL } from "../app/provider-model.ts";
import { SdkConversation } from "./conversation.ts";
import { withHttpModel } from "./http-model.ts";
import { refuseStandIn } from "./stand-ins.ts";

type RunArguments = [agent: sdk.Agent, input: unknown];
type RunResult = sdk.RunResult<unknown, sdk.Agent<unknown, sdk.AgentOutputType>>;

let isHooked = false;

function currentConversation(): SdkConversation | undefined {
  const conversation = conversationStorage.getStore();
  return conversation instanceof SdkConversation ? conversation : undefined;
}

/** Where the agent's own provider is to answer, its model stays whatever it is. */
async function agentWithInterceptableModel(
  { context }: SdkConversation,
  agent: sdk.Agent,
  config: sdk.RunConfig,
): Promise<sdk.Agent> {
  const model = context.host.scenarioModelFor(agent.name) ?? APP_PROVIDER_MODEL;
  return model === APP_PROVIDER_MODEL || "appModelSettings" in model ? agent : withHttpModel(agent, config);
}

/** `proceed` reads `args` anew each time. */
async function runWithOptions(
  conversation: SdkConversation,
  { config }: sdk.Runner,
  args: RunArguments,
  proceed: () => Promise<RunResult>,
): Promise<RunResult> {
  const [given, input] = args;
  const agent: sdk.Agent = input instanceof sdk.RunState ? input.currentAgent : given;
  const answerable = await agentWithInterceptableModel(conversation, agent, config);
  if (!(input instanceof sdk.RunState)) args[0] = answerable;
  else if (answerable !== agent) {
    const message = `The run of ${agent.name} was resumed from a saved state, in which its own model cannot be replaced. Test this app with app().`;
    return conversation.context.host.scope.abort("bench.adapter", message);
  }
  let result = await proceed();
  const { approve } = conversation.options;
  while (approve && !(result instanceof sdk.StreamedRunResult) && result.interruptions.length > 0) {
    for (const item of result.interruptions) {
      if (await approve(item)) result.state.approve(item);
      else result.state.reject(item);
    }
    args[1] = result.state;
    result = await proceed();
  }
  return result;
}

function adaptHandoff(conversation: SdkConversation, { runner }: SdkRun, handoff: sdk.Handoff): sdk.Handoff {
  refuseStandIn(conversation.context, handoff.toolName, "a handoff");
  return handoff.clone({
    async onInvokeHandoff(context, input) {
      // Only the active agent speaks.
      await conversation.speech;
      return agentWithInterceptableModel(conversation, await handoff.onInvokeHandoff(context, input), runner.config);
    },
  });
}

/** Outside the conversations of `openaiAgents()`, the wrappers do nothing. */
export function hookSdk(): void {
  if (isHooked) return;
  isHooked = true;
  for (const hook of [OPENAI_AGENTS_HOOK, OPENAI_TRACE_EXPORT_HOOK]) hook.install(sdk, "");
  wrapMethod(sdk.Runner.prototype, "run", (runner: sdk.Runner, args, proceed) => {
    const conversation = currentConversation();
    return conversation
      ? runWithOptions(conversation, runner, args as RunArguments, proceed as () => Promise<RunResult>)
      : proceed();
  });
  wrapMethod(sdk.Agent.prototype, "getEnabledHandoffs", async (_agent, _args, proceed) => {
    const [conversation, run] = [currentConversation(), currentSdkRun()];
    const handoffs = (await proceed()) as sdk.Handoff[];
    return conversation && run ? handoffs.map((handoff) => adaptHandoff(conversation, run, handoff)) : handoffs;
  });
  wrapMethod(sdk.Agent.prototype, "getAllTools", ({ tools }: sdk.Agent, _args, proceed) => {
    const context = currentConversation()?.context;
    for (const { type, name } of tools)
      if (context && type !== "function") refuseStandIn(context, name, "no function tool");
    return proceed();
  });
}
