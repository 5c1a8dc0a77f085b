/** Four ways to share a conversation between a router and its specialists, as a scenario's variants. */
import { z } from "zod";
import { InputError } from "../input/errors.ts";
import { tool } from "./define.ts";
import type { Agent, Context, Task, Tool, Tools } from "./definitions.ts";

export interface Team {
  /** The first agent. It needs no tools for reaching the specialists: each pattern adds its own. */
  router: Agent;
  specialists: readonly Agent[];
}

export type Pattern = "single" | "tasks" | "subagents" | "handoffs";

type AnyTools = Tools<never>;
type AnyContext = Context<never>;
type ValueOrContextFunction<Value> = Value | ((ctx: AnyContext) => Value);

/** The tool with which a task gives the conversation back. */
export const FINISH_TOOL_NAME = "finish";

/** The name of the tool that reaches an agent. Providers allow only these characters in one. */
export function routingToolName(verb: "delegate_to" | "ask" | "transfer_to", name: string): string {
  return `${verb}_${name.replace(/[^\w-]/g, "_")}`;
}

/** The single agent comes first, so it is the baseline. */
export function patterns(team: Team): Record<Pattern, { agent: Agent }> {
  const members = [team.router, ...(team.specialists ?? [])];
  if (members.length < 2 || members.some((member) => member?.kind !== "agent")) {
    throw new InputError("patterns() needs { router, specialists }: an agent, and a list of one or more agents.");
  }
  const names = members.map(({ name }) => routingToolName("ask", name));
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
  const Summary = z.object({ summary: z.string().describe("What was done, in a sentence.") });
  const finish = tool({
    description: "Give the conversation back, once the caller wants something that is not your job.",
    input: Summary,
    run: (result, ctx: Context<never, z.input<typeof Summary>>) => ctx.complete(result),
  });
  const routes = specialists.map((specialist) => {
    const specialistTask: Task = {
      ...withExtraTools(specialist, { [FINISH_TOOL_NAME]: finish as Tool }),
      kind: "task",
      result: Summary,
    };
    const description = `Let ${specialist.name} talk to the caller until it is done.${descriptionSuffixOf(specialist)}`;
    return [
      routingToolName("delegate_to", specialist.name),
      tool({ description, run: (_, ctx) => ctx.delegate(specialistTask) }),
    ];
  });
  return withExtraTools(router, Object.fromEntries(routes));
}

function routerWithSubAgents({ router, specialists }: Team): Agent {
  const input = z.object({ brief: z.string().describe("All that it needs to know.") });
  const routes = specialists.map((specialist) => {
    const child: Agent = { ...specialist, mode: "subagent" };
    const description = `Have ${specialist.name} do some work and report. It sees only your brief.${descriptionSuffixOf(specialist)}`;
    const ask = tool({ description, input, run: ({ brief }, ctx) => ctx.spawn(child, brief) });
    return [routingToolName("ask", specialist.name), ask];
  });
  return withExtraTools(router, Object.fromEntries(routes));
}

function routerWithHandoffs({ router, specialists }: Team): Agent {
  // The router's `onEnter` runs at the start of the call, and not when a specialist hands back.
  const members = [{ ...router, onEnter: undefined }, ...specialists];
  const routes = members.map((member, index): [string, Tool] => [
    routingToolName("transfer_to", member.name),
    tool({
      description: `Pass the conversation to ${member.name}.${descriptionSuffixOf(member)}`,
      run: (_, ctx) => ctx.handoff(linked[index] as Agent),
    }),
  ]);
  const linked: Agent[] = members.map((member, index) => ({
    ...withExtraTools(member, Object.fromEntries(routes.toSpliced(index, 1))),
    mode: "primary",
  }));
  return { ...(linked[0] as Agent), onEnter: router.onEnter };
}

const descriptionSuffixOf = ({ description }: Agent): string => (description ? ` ${description}` : "");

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

/** Leading paragraphs that a specialist's instructions share with the router's are included once. */
function joinInstructions([router = "", ...specialists]: string[]): string {
  const opening = router.split("\n\n");
  const own = specialists.flatMap((text) => {
    const paragraphs = text.split("\n\n");
    const start = paragraphs.findIndex((paragraph, index) => paragraph !== opening[index]);
    return start < 0 ? [] : paragraphs.slice(start);
  });
  return [router, ...own].join("\n\n");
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
