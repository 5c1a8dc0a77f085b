/** What each pattern adds to its agents' prompts: the tools that route, and the single agent's instructions. */
import { z } from "zod";

export interface RoutingTool<Input extends z.ZodType | undefined = z.ZodType | undefined> {
  name: string;
  description: string;
  input: Input;
}

/** The agent that a tool reaches. */
export interface RoutingTarget {
  name: string;
  description?: string;
}

export const summarySchema = z.object({ summary: z.string().describe("What was done, in a sentence.") });
const briefSchema = z.object({ brief: z.string().describe("All that it needs to know.") });

/** The tool with which a task gives the conversation back. */
export const FINISH_TOOL: RoutingTool<typeof summarySchema> = {
  name: "finish",
  description: "Give the conversation back, once the caller wants something that is not your job.",
  input: summarySchema,
};

/** Providers allow only these characters in a tool's name. */
export const asToolName = (name: string): string => name.replace(/[^\w-]/g, "_");

const routingToolBuilder =
  <Input extends z.ZodType | undefined>(verb: string, describe: (name: string) => string, input: Input) =>
  ({ name, description }: RoutingTarget): RoutingTool<Input> => ({
    name: `${verb}_${asToolName(name)}`,
    description: describe(name) + (description ? ` ${description}` : ""),
    input,
  });

/** By pattern: the tool that reaches an agent. */
export const ROUTING_TOOL_BUILDERS = {
  tasks: routingToolBuilder("delegate_to", (name) => `Let ${name} talk to the caller until it is done.`, undefined),
  subagents: routingToolBuilder(
    "ask",
    (name) => `Have ${name} do some work and report. It sees only your brief.`,
    briefSchema,
  ),
  handoffs: routingToolBuilder("transfer_to", (name) => `Pass the conversation to ${name}.`, undefined),
};

/** Leading paragraphs that a specialist's instructions share with the router's are included once. */
export function joinInstructions([router = "", ...specialists]: string[]): string {
  const opening = router.split("\n\n");
  const own = specialists.flatMap((text) => {
    const paragraphs = text.split("\n\n");
    const start = paragraphs.findIndex((paragraph, index) => paragraph !== opening[index]);
    return start < 0 ? [] : paragraphs.slice(start);
  });
  return [router, ...own].join("\n\n");
}
