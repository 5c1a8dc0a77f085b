import { z } from "zod";
import type { ToolSpec } from "../host/model.ts";
import type { Json } from "../trace/json.ts";
import type { Context } from "./definitions.ts";
import type { RunningToolCall } from "./outcome.ts";

/** A tool as the runtime calls it. Only built-in tools use `running`, to reach their frame. */
export interface AnyTool {
  (input: never, ctx: Context<never, unknown>, running: RunningToolCall): unknown;
  readonly description: string;
  readonly input: z.ZodType | undefined;
}

export type AnyTools = Readonly<Record<string, AnyTool>>;

export function builtInTool<Input>(
  description: string,
  input: z.ZodType<Input>,
  run: (input: Input, ctx: Context<never, unknown>, running: RunningToolCall) => unknown,
): AnyTool {
  return Object.assign(run, { description, input });
}

/** The tools that one request offers. */
export interface Toolbox {
  readonly specs: readonly ToolSpec[];
  readonly byName: ReadonlyMap<string, AnyTool>;
}

export const NO_TOOLS: Toolbox = { specs: [], byName: new Map() };

const emptyInputSchema = z.object({});
const toolboxCache = new WeakMap<AnyTools, Toolbox>();
const jsonSchemaCache = new WeakMap<z.ZodType, Json>();

/** An agent's own tool hides a built-in one of the same name. */
export function toolboxOf(own: AnyTools | undefined, builtIns: AnyTools | undefined, fixed: boolean): Toolbox {
  if (builtIns) return buildToolbox({ ...own, ...builtIns, ...own });
  if (!own) return NO_TOOLS;
  if (!fixed) return buildToolbox(own);
  const toolbox = toolboxCache.get(own) ?? buildToolbox(own);
  toolboxCache.set(own, toolbox);
  return toolbox;
}

function buildToolbox(tools: AnyTools): Toolbox {
  const entries = Object.entries(tools);
  const specs = entries.map(([name, { description, input }]) => ({
    name,
    description,
    parameters: () => toolParametersOf(input),
  }));
  return { specs, byName: new Map(entries) };
}

export function toolParametersOf(schema: z.ZodType = emptyInputSchema): Json {
  let json = jsonSchemaCache.get(schema);
  if (!json) {
    const { $schema: _, ...rest } = z.toJSONSchema(schema, { io: "input", unrepresentable: "any" });
    json = rest as Json;
    jsonSchemaCache.set(schema, json);
  }
  return json;
}

/** Checks `value`, and fails in words that a model can act on. */
export function parseOrThrowForModel<Value>(schema: z.ZodType<Value>, value: unknown): Value {
  const parsed = schema.safeParse(value);
  if (parsed.success) return parsed.data;
  const problems = parsed.error.issues.map(({ path, message }) => {
    const place = path.join(".");
    const given = path.reduce((within, key) => (within as Record<PropertyKey, unknown> | undefined)?.[key], value);
    if (place === "") return message;
    return given === undefined ? `${place} is required` : `${place}: ${message}`;
  });
  throw new Error(problems.join("; "));
}
