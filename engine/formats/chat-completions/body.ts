/** The fields of a Chat Completions request that Offbook reads. Any others are accepted. */
import { z } from "zod";
import { providerMessageSchema } from "../openai.ts";
import { anyJsonSchema, jsonObjectSchema } from "../request-rules.ts";

const functionSchema = z.object({
  name: z.string(),
  description: z.string().nullish(),
  parameters: jsonObjectSchema.nullish(),
  strict: z.boolean().nullish(),
});

const namedSchema = z.object({ name: z.string() });
const toolChoiceSchema = z.object({ function: namedSchema.optional(), custom: namedSchema.optional() });

export const chatBodySchema = z.object({
  model: z.string().nullish(),
  messages: z.array(providerMessageSchema).min(1, "It must hold at least one message."),
  stream: z.boolean().nullish(),
  stream_options: jsonObjectSchema.nullish(),
  tools: z
    .array(
      z
        .object({ type: z.string().optional(), function: functionSchema.optional(), custom: functionSchema.optional() })
        .refine((tool) => tool.function ?? (tool.type ?? "function") !== "function", {
          path: ["function"],
          error: "It is missing.",
        }),
    )
    .nullish(),
  functions: z.array(functionSchema).nullish(),
  tool_choice: z
    .union([
      z.string(),
      toolChoiceSchema.extend({
        allowed_tools: z.object({ mode: z.string(), tools: z.array(toolChoiceSchema).optional() }).optional(),
      }),
    ])
    .nullish(),
  function_call: z.union([z.string(), namedSchema]).nullish(),
  parallel_tool_calls: z.boolean().nullish(),
  response_format: z
    .object({
      type: z.string(),
      json_schema: z
        .object({
          name: z.string().optional(),
          schema: anyJsonSchema,
          strict: z
            .boolean()
            .nullish()
            .transform((strict) => strict ?? undefined),
        })
        .optional(),
    })
    .nullish(),
  web_search_options: anyJsonSchema,
  temperature: z.number().nullish(),
  top_p: z.number().nullish(),
  max_tokens: z.number().nullish(),
  max_completion_tokens: z.number().nullish(),
});

export type ChatBody = z.output<typeof chatBodySchema>;
