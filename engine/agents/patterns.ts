/** Four ways to share a conversation between a router and its specialists, as a scenario's variants. */
import type { z } from "zod";
import { InputError } from "../input/errors.ts";
import type { Pattern } from "../trace/pattern-estimate.ts";
import { tool } from "./define.ts";
import type { Agent, Context, Task, Tool, Tools } from "./definitions.ts";
import { asToolName, FINISH_TOOL, joinInstructions, ROUTING_TOOL_BUILDERS, summarySchema } from "./pattern-prompts.ts";

export interface Team {
  /** The first agent. It needs no tools for reaching the specialists: each pattern adds its own. */
  router: Agent;
  specialists: readonly Agent[];
}

type AnyTools = Tools<never>;
type AnyContext = Context<never>;
type ValueOrContextFunction<Value> = Value | ((ctx: AnyContext) => Value);

/** The single agent comes first, so it is the baseline. */
export function patterns(team: Team): Record<Pattern, { agent: Agent }> {
  const members = [team.router, ...(team.specialists ?? [])];
  if (members.length < 2 || members.some((member) => member?.kind !== "agent")) {
    throw new InputError("patterns() needs { router, specialists }: an agent, and a list of one or more agents.");
  }
  const names = members.map(({ name }) => asToolName(name));
  const twin = members.find((_, index) => names.indexOf(names[index] as string) < index);
  if (twin) throw new InputError(`patterns() cannot tell two agents apart by the name ${twin.name}.`);
  return {
    single: { agent: mergeIntoSingleAgent(team) },
    tasks: { agent: routerWithTasks(team) },
    subagents: { agent: routerWithSubAgents(team) },
    handoffs: { agent: routerWithHandoffs(team) },
  };
}

function mergeIntoSingleAgent({ router, specialists }: Team): Agent {
  const members = [router, ...specialists];
  const instructions = members.map((member) => member.instructions);
  const tools = members.map((member) => member.tools ?? {});
  return {
    ...router,
    instructions: combineValuesOrFunctions(instructions, joinInstructions),
    tools: combineValuesOrFunctions(tools, joinTools),
  };
}

function routerWithTasks({ router, specialists }: Team): Agent {
  const finish = tool({
    description: FINISH_TOOL.description,
    input: summarySchema,
    run: (result, ctx: Context<never, z.input<typeof summarySchema>>) => ctx.complete(result),
  });
  const routes = specialists.map((specialist) => {
    const specialistTask: Task = {
      ...withExtraTools(specialist, { [FINISH_TOOL.name]: finish as Tool }),
      kind: "task",
      result: summarySchema,
    };
    const { name, description } = ROUTING_TOOL_BUILDERS.tasks(specialist);
    return [name, tool({ description, run: (_, ctx) => ctx.delegate(specialistTask) })];
  });
  return withExtraTools(router, Object.fromEntries(routes));
}

function routerWithSubAgents({ router, specialists }: Team): Agent {
  const routes = specialists.map((specialist) => {
    const child: Agent = { ...specialist, mode: "subagent" };
    const { name, description, input } = ROUTING_TOOL_BUILDERS.subagents(specialist);
    return [name, tool({ description, input, run: ({ brief }, ctx) => ctx.spawn(child, brief) })];
  });
  return withExtraTools(router, Object.fromEntries(routes));
}

function routerWithHandoffs({ router, specialists }: Team): Agent {
  // The router's `onEnter` runs at the start of the call, and not when a specialist hands back.
  const members = [{ ...router, onEnter: undefined }, ...specialists];
  const routes = members.map((member, index): [string, Tool] => {
    const { name, description } = ROUTING_TOOL_BUILDERS.handoffs(member);
    return [name, tool({ description, run: (_, ctx) => ctx.handoff(linked[index] as Agent) })];
  });
  const linked: Agent[] = members.map((member, index) => ({
    ...withExtraTools(member, Object.fromEntries(routes.toSpliced(index, 1))),
    mode: "primary",
  }));
  return { ...(linked[0] as Agent), onEnter: router.onEnter };
}

function withExtraTools(member: Agent, tools: AnyTools): Agent {
  return { ...member, tools: combineValuesOrFunctions([member.tools ?? {}, tools], joinTools) };
}

/** Joins the parts now, or for each request if any of them is a function. */
function combineValuesOrFunctions<Value extends string | AnyTools>(
  parts: readonly ValueOrContextFunction<Value>[],
  join: (values: Value[]) => Value,
): ValueOrContextFunction<Value> {
  if (parts.every((part) => typeof part !== "function")) return join(parts as Value[]);
  return (ctx) => join(parts.map((part) => (typeof part === "function" ? part(ctx) : part)));
}

function joinTools(sets: AnyTools[]): AnyTools {
  const joined = new Map<string, AnyTools[string]>();
  for (const [name, added] of sets.flatMap((tools) => Object.entries(tools))) {
    if ((joined.get(name) ?? added) !== added) {
      throw new InputError(`patterns() would give one agent two different tools named ${name}. Rename one of them.`);
    }
    joined.set(name, added);
  }
  return Object.fromEntries(joined);
}
