/** The SDK checks a tool's arguments inside `invoke`, which a stand-in replaces. So they are checked before it. */
import type { FunctionTool } from "@openai/agents";
import { prepareFunctionToolInput, setFunctionToolPreparedInput } from "@openai/agents-core/utils/internal";
import { z } from "zod";

type ToolCallDetails = Parameters<FunctionTool["invoke"]>[2];
type ArgumentParseResult = { success: true; value: unknown } | { success: false; error: unknown };

/** Parses with the tool's own parser, whose result `invoke` then reuses. A copy with a new `invoke` has none. */
export function parseWithSdk(
  tool: FunctionTool,
  input: string,
  details: ToolCallDetails,
): ArgumentParseResult | undefined {
  const prepared = prepareFunctionToolInput(tool, input);
  if (prepared?.result.success && details) setFunctionToolPreparedInput(details, prepared);
  return prepared?.result;
}

const validatorsByJsonSchema = new WeakMap<object, z.ZodType>();

/** Zod before 4.2 converts no schema, and later ones not every keyword. The SDK itself checks no JSON Schema. */
function argumentValidatorOf(schema: object): z.ZodType {
  try {
    return z.fromJSONSchema(schema as never);
  } catch {
    return z.unknown();
  }
}

/** Checks against the JSON Schema that the model is shown. */
export function parseWithJsonSchema({ parameters }: FunctionTool, input: string): ArgumentParseResult {
  const validator = validatorsByJsonSchema.get(parameters) ?? argumentValidatorOf(parameters);
  validatorsByJsonSchema.set(parameters, validator);
  const { success, data, error } = validator.safeParse(JSON.parse(input));
  return success ? { success, value: data } : { success, error: new Error(z.prettifyError(error)) };
}
