import { prepareFunctionToolInput } from "@openai/agents-core/utils/internal";
import { ClassifiedToolError } from "../../host/tool-error.ts";
import { toolOutcomeFromOutput } from "../../host/tool-log.ts";
import { copyAsJson, type Json } from "../../trace/json.ts";
import { argumentProblemOf } from "../app/argument-check.ts";
import { isPausedAgentTool, type ToolInterceptor } from "../app/frameworks/openai-agents-tool.ts";
import type { TurnContext } from "../turn-by-turn.ts";

/** Sends each call through the scenario's stand-ins and faults. */
export const standInInterceptor =
  ({ host }: TurnContext): ToolInterceptor =>
  async ({ tool, call, agent, context, input: text }, proceed) => {
    const { scope } = host;
    const { name, input } = call.facts.call;
    // The SDK checks arguments inside `invoke`, which a stand-in replaces. A copy with a new `invoke` has no parser.
    const hasStandIn = scope.standInCalls.has(name) || scope.standInCalls.has("*");
    const parsed = hasStandIn ? prepareFunctionToolInput(tool, text)?.result : undefined;
    if (parsed?.success === false) return proceed();
    const problem = hasStandIn && !parsed && argumentProblemOf(tool.parameters as Json, input);
    if (problem) throw new ClassifiedToolError("invalid-input", problem);
    const output = await scope.callTool(
      { agent, name, input: parsed ? parsed.value : copyAsJson(input), ctx: context },
      proceed,
    );
    // As the tool gave it: text that is JSON stays text.
    if (!isPausedAgentTool(call)) call.noteOutcome(toolOutcomeFromOutput(output));
    return output;
  };

/** A stand-in that nothing would call must not pass for one that was not needed. */
export function refuseStandIn({ host: { scope } }: TurnContext, name: string, what: string): void {
  if (!scope.standInCalls.has(name)) return;
  void scope.abort("bench.adapter", `${name} is ${what}, so its stand-in cannot take effect. Remove it from tools.`);
}
