import type { ToolSpec } from "../host/model.ts";
import type { Context } from "./definitions.ts";
import type { RunningToolCall } from "./outcome.ts";
import { type Schema, toolParametersOf } from "./schema.ts";

/** A tool as the runtime calls it. Only built-in tools use `running`, to reach their frame. */
export interface RuntimeTool {
  (input: never, ctx: Context<never, unknown>, running: RunningToolCall): unknown;
  readonly description: string;
  readonly input: Schema | undefined;
}

export type AnyTools = Readonly<Record<string, RuntimeTool>>;

export function builtInTool<Input>(
  description: string,
  input: Schema<Input>,
  run: (input: Input, ctx: Context<never, unknown>, running: RunningToolCall) => unknown,
): RuntimeTool {
  return Object.assign(run, { description, input });
}

/** The tools that one request offers. */
export interface Toolbox {
  readonly specs: readonly ToolSpec[];
  readonly byName: ReadonlyMap<string, RuntimeTool>;
}

export const NO_TOOLS: Toolbox = { specs: [], byName: new Map() };

const toolboxCache = new WeakMap<AnyTools, Toolbox>();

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
