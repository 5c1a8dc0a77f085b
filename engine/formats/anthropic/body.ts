/** The fields of an Anthropic Messages request that Offbook reads. Any others are accepted. */
import { z } from "zod";
import { anyJsonSchema, jsonObjectSchema } from "../request-rules.ts";

const contentBlocksSchemaOf = <Block extends z.ZodType>(block: Block) =>
  z.preprocess(
    (content) => (typeof content === "string" ? [{ type: "text", text: content }] : content),
    z.array(block, { error: "It must be text or a list of content blocks." }),
  );

const plainBlockSchema = z.object({ type: z.string(), text: z.string().optional() });

const REQUIRED_BLOCK_FIELDS = new Map<string, ("text" | "id" | "name" | "input" | "tool_use_id")[]>([
  ["text", ["text"]],
  ["tool_use", ["id", "name", "input"]],
  ["tool_result", ["tool_use_id"]],
]);

export const blockSchema = plainBlockSchema
  .extend({
    id: z.string().optional(),
    name: z.string().optional(),
    input: anyJsonSchema,
    tool_use_id: z.string().optional(),
    is_error: z.boolean().nullish(),
    // Each hosted tool's result has content of its own form.
    content: anyJsonSchema,
  })
  .check(({ value, issues }) => {
    const missing = REQUIRED_BLOCK_FIELDS.get(value.type)?.find((field) => value[field] === undefined);
    if (missing) issues.push({ code: "custom", input: value, path: [missing], message: "It is missing." });
  });

const outputFormatSchema = z.object({ schema: anyJsonSchema }).nullish();

export const anthropicBodySchema = z.object({
  model: z.string().nullish(),
  max_tokens: z.number().nullish(),
  system: contentBlocksSchemaOf(plainBlockSchema).nullish(),
  messages: z
    .array(z.object({ role: z.enum(["user", "assistant", "system"]), content: contentBlocksSchemaOf(blockSchema) }))
    .min(1, "It must hold at least one message."),
  stream: z.boolean().nullish(),
  tools: z
    .array(
      z.object({
        type: z.string().nullish(),
        name: z.string().optional(),
        description: z.string().nullish(),
        input_schema: jsonObjectSchema.optional(),
        strict: z.boolean().nullish(),
      }),
    )
    .nullish(),
  mcp_servers: z.array(z.object({ name: z.string() })).nullish(),
  tool_choice: z.object({ type: z.enum(["auto", "any", "tool", "none"]), name: z.string().optional() }).nullish(),
  output_config: z.object({ format: outputFormatSchema }).nullish(),
  output_format: outputFormatSchema,
  thinking: z.object({ budget_tokens: z.number().nullish() }).nullish(),
  thread: z.object({ previous_message_id: z.string().optional() }).nullish(),
  temperature: z.number().nullish(),
  top_p: z.number().nullish(),
});

export type AnthropicBody = z.output<typeof anthropicBodySchema>;
export type ContentBlock = z.output<typeof blockSchema>;

/** A tool that the app defines, unlike those whose schemas are Anthropic's. */
export const isCustomTool = ({ type }: { type?: unknown }): boolean => (type ?? "custom") === "custom";
