/** The fields of a Gemini request that Offbook reads. Any others are accepted. */
import { z } from "zod";
import { anyJsonSchema, isJsonObject, jsonObjectSchema } from "../request-rules.ts";

/** Google's JSON takes a field's name in snake case too. */
function withCamelCaseKeys<Value>(value: Value): Value {
  if (!isJsonObject(value) || !Object.keys(value).some((key) => key.includes("_"))) return value;
  const toCamelCase = (key: string): string => key.replace(/_([a-z])/g, (_, letter: string) => letter.toUpperCase());
  return Object.fromEntries(Object.entries(value).map(([key, inner]) => [toCamelCase(key), inner])) as Value;
}

const camelCasedObjectSchema = <Shape extends z.ZodRawShape>(shape: Shape) =>
  z.preprocess(withCamelCaseKeys, z.object(shape));

/** Google's JSON takes one value in place of a list. */
const oneOrListSchema = <Item extends z.ZodType>(item: Item) =>
  z.preprocess((value) => [value ?? []].flat(), z.array(item));

const partSchema = camelCasedObjectSchema({
  text: z.string().nullish(),
  thought: z.boolean().nullish(),
  thoughtSignature: z.string().nullish(),
  functionCall: z.object({ id: z.string().nullish(), name: z.string(), args: jsonObjectSchema.nullish() }).nullish(),
  functionResponse: z
    .object({ id: z.string().nullish(), name: z.string().min(1), response: jsonObjectSchema.nullish() })
    .nullish(),
  inlineData: anyJsonSchema,
  fileData: anyJsonSchema,
});

export const contentSchema = z.object({ role: z.string().toLowerCase().nullish(), parts: oneOrListSchema(partSchema) });

const declarationSchema = camelCasedObjectSchema({
  name: z.string(),
  description: z.string().nullish(),
  parameters: jsonObjectSchema.nullish(),
  parametersJsonSchema: jsonObjectSchema.nullish(),
});

const responseFormatSchema = z.object({
  text: camelCasedObjectSchema({ mimeType: z.string().nullish(), schema: anyJsonSchema }).nullish(),
});

export const geminiBodySchema = camelCasedObjectSchema({
  contents: oneOrListSchema(contentSchema),
  systemInstruction: contentSchema.nullish(),
  tools: oneOrListSchema(
    z.preprocess(
      withCamelCaseKeys,
      z.object({ functionDeclarations: oneOrListSchema(declarationSchema) }).catchall(anyJsonSchema),
    ),
  ),
  toolConfig: camelCasedObjectSchema({
    functionCallingConfig: camelCasedObjectSchema({
      mode: z.string().toUpperCase().nullish(),
      allowedFunctionNames: oneOrListSchema(z.string()),
    }).nullish(),
  }).nullish(),
  generationConfig: camelCasedObjectSchema({
    temperature: z.number().nullish(),
    topP: z.number().nullish(),
    responseMimeType: z.string().nullish(),
    responseSchema: jsonObjectSchema.nullish(),
    responseJsonSchema: anyJsonSchema,
    responseFormat: oneOrListSchema(responseFormatSchema),
  }).nullish(),
  cachedContent: z.string().nullish(),
});

export type GeminiBody = z.output<typeof geminiBodySchema>;
export type GeminiContent = z.output<typeof contentSchema>;

export const isModelContent = ({ role }: GeminiContent): boolean => role === "model" || role === "assistant";

/** Google's chat keeps each chunk of a streamed answer as a content of its own. This joins them, and notes where each turn starts. */
export function turnsOf(contents: readonly GeminiContent[]): (GeminiContent & { index: number })[] {
  const turns: (GeminiContent & { index: number })[] = [];
  for (const [index, content] of contents.entries()) {
    const last = turns.at(-1);
    if (last && isModelContent(last) && isModelContent(content)) last.parts.push(...content.parts);
    else turns.push({ role: content.role, parts: [...content.parts], index });
  }
  return turns;
}
