import type { ApiRequest, ProviderApi } from "../../formats/api.ts";
import { isJsonObject } from "../../formats/request-rules.ts";
import type { Answer } from "../../host/model-log.ts";
import { parseToolArgumentsOrText } from "../../trace/json.ts";
import { argumentProblemOf } from "./argument-check.ts";

/** Why no provider would give `answer` to `request`, if none would. An app could pass on it and fail in production. */
export function impossibleAnswerProblem(
  api: ProviderApi,
  { toolChoice, allowedTools, tools, hostedTools, output }: ApiRequest,
  { calls = [], text = "" }: Answer,
): string | undefined {
  const allowed = typeof toolChoice === "object" ? [toolChoice.name] : allowedTools;
  const isAllowed = (name: string): boolean => allowed?.includes(name) ?? true;
  // Words follow the call of a hosted tool, in the same answer.
  const mustCall = (toolChoice === "required" || typeof toolChoice === "object") && !hostedTools.some(isAllowed);
  if (calls.length === 0 && mustCall && tools.length > 0) {
    return `It calls no tool, but the request forces a call${allowed ? ` to ${allowed.join(" or ")}` : ""}.`;
  }
  for (const { name, input } of calls) {
    if (!isAllowed(name)) return `It calls ${name}, but the request allows only ${allowed?.join(" and ")}.`;
    if (api.hasOnlyObjectArguments && !isJsonObject(input)) {
      return `The arguments of ${name} are no object, and ${api.name} can carry nothing else.`;
    }
  }
  // Text that is no JSON stands for a refusal, or for an answer that was cut off.
  const value = output?.strict && output.schema && calls.length === 0 ? parseToolArgumentsOrText(text) : undefined;
  const problem = isJsonObject(value) && argumentProblemOf(output?.schema ?? null, value);
  return problem ? `The request's strict schema refuses it:\n${problem}` : undefined;
}
