/** The fields of a Responses request that Offbook reads. Any others are accepted. */
import { z } from "zod";
import { providerMessageSchema } from "../openai.ts";
import { anyJsonSchema, jsonObjectSchema } from "../request-rules.ts";

const MESSAGE_TYPE_PATTERN = /^(message|(function|custom_tool)_call(_output)?)$/;

export function isItemReference(item: unknown): boolean {
  const { type, role, id } = Object(item);
  return type === "item_reference" || (type == null && role === undefined && id !== undefined);
}

/** Reasoning, references and the items of hosted tools are no messages. */
function withNonMessageAsRoleNone(item: unknown): unknown {
  const { type } = Object(item);
  const isOther = typeof type === "string" ? !MESSAGE_TYPE_PATTERN.test(type) : isItemReference(item);
  return isOther ? { role: "none" } : item;
}

const toolSchema = z
  .object({
    type: z.string(),
    name: z.string().optional(),
    description: z.string().nullish(),
    parameters: jsonObjectSchema.nullish(),
    strict: z.boolean().nullish(),
  })
  .refine((tool) => tool.name !== undefined || !isAppTool(tool), { path: ["name"], error: "It is missing." });

const toolChoiceSchema = z.object({ type: z.string(), name: z.string().nullish(), server_label: z.string().nullish() });

export const isAppTool = ({ type }: { type?: unknown }): boolean => type === "function" || type === "custom";

export const responsesBodySchema = z.object({
  model: z.string().nullish(),
  instructions: z.string().nullish(),
  input: z.preprocess(
    (input) => (typeof input === "string" ? [{ role: "user", content: input }] : (input ?? [])),
    z.array(z.preprocess(withNonMessageAsRoleNone, providerMessageSchema)),
  ),
  prompt: anyJsonSchema,
  previous_response_id: z.string().nullish(),
  conversation: z.union([z.string(), z.object({ id: z.string() }).transform(({ id }) => id)]).nullish(),
  stream: z.boolean().nullish(),
  tools: z.array(toolSchema.safeExtend({ tools: z.array(toolSchema).optional() })).nullish(),
  tool_choice: z
    .union([
      z.string(),
      toolChoiceSchema.extend({ mode: z.string().optional(), tools: z.array(toolChoiceSchema).optional() }),
    ])
    .nullish(),
  text: z
    .object({
      format: z
        .object({ type: z.string(), name: z.string().optional(), schema: anyJsonSchema, strict: z.boolean().nullish() })
        .nullish(),
    })
    .nullish(),
  temperature: z.number().nullish(),
  top_p: z.number().nullish(),
  max_output_tokens: z.number().nullish(),
});

export type ResponsesBody = z.output<typeof responsesBodySchema>;
