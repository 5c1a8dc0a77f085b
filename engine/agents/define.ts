/** Makes the immutable values that users build their agents from, and refuses the ones that could never run. */
import { refuseUnknownKeys } from "../input/unknown-keys.ts";
import { warnOnce } from "../input/warn-once.ts";
import type {
  Agent,
  AgentOrTaskDefinition,
  AnyState,
  Context,
  Harness,
  Mode,
  Stage,
  Task,
  TaskGroup,
  Tool,
} from "./definitions.ts";
import { assertConvertsToJsonSchema, type InputOf, isSchema, isUnion, type OutputOf, type Schema } from "./schema.ts";

export interface ToolOptions<Input, State, Result> {
  description: string;
  input?: Schema<Input>;
  /** What it returns or resolves to goes to the model: text as it is, anything else as JSON. */
  run: (input: Input, ctx: Context<State, Result>) => void;
}

export function tool<Input = Record<string, never>, State = AnyState, Result = never>(
  options: ToolOptions<Input, State, Result>,
): Tool<State, Result> {
  const { description, input, run } = options;
  // Other frameworks' name for `input`.
  if ("parameters" in options) throw new TypeError(`The tool "${description}" takes its schema as input.`);
  refuseUnknownKeys(`The tool "${description}"`, options, TOOL_OPTION_KEYS);
  if (typeof run !== "function") throw new TypeError(`The tool "${description}" needs a run function.`);
  if (input !== undefined) assertConvertsToJsonSchema(input, `The input of the tool "${description}"`);
  const call = (value: Input, ctx: Context<State, Result>): unknown => run(value, ctx);
  return Object.freeze(Object.assign(call, { description, input }));
}

export interface AgentOptions<State> extends AgentOrTaskDefinition<State> {
  mode?: Mode;
  /** Tells other agents' models when to choose this one. */
  description?: string;
}

export function agent<State = AnyState>(options: AgentOptions<State>): Agent<NoInfer<State>> {
  assertValidAgentOrTask(options);
  const { mode = "all" } = options;
  if (!["primary", "subagent", "all"].includes(mode)) {
    throw new TypeError(`The mode of ${options.name} must be "primary", "subagent" or "all", not "${mode}".`);
  }
  return Object.freeze({ ...options, kind: "agent", mode });
}

export interface TaskOptions<State, Result extends Schema, Name extends string>
  extends AgentOrTaskDefinition<State, NoInfer<InputOf<Result>>> {
  name: Name;
  /** What `ctx.complete` must be given. */
  result: Result;
  /** Leaves the task's tool calls and results in its parent's view. */
  keepToolCalls?: boolean;
}

export function task<Result extends Schema, State = AnyState, const Name extends string = string>(
  options: TaskOptions<State, Result, Name>,
): Task<OutputOf<Result>> & { readonly name: Name } {
  assertValidAgentOrTask(options);
  if (!isSchema(options.result)) {
    throw new TypeError(`The task ${options.name} needs a result: a zod schema, or another Standard Schema.`);
  }
  return Object.freeze({ ...options, kind: "task" }) as unknown as Task<OutputOf<Result>> & { name: Name };
}

type ResultsByTaskName<Tasks extends readonly Task[], Failure> = {
  [Step in Tasks[number] as Step["name"]]: (Step extends Task<infer Value> ? Value : never) | Failure;
};

export interface TaskGroupOptions<Tasks, Lenient, State> extends Pick<TaskGroup, "name" | "summarize"> {
  tasks: Tasks;
  /** Awaited after each step that succeeds. */
  onTaskCompleted?: (step: { name: string; result: unknown }, ctx: Context<State>) => void;
  /** Makes a failed step's error its result, and goes on. */
  returnExceptions?: Lenient;
}

export function taskGroup<const Tasks extends readonly Task[], Lenient extends boolean = false, State = AnyState>(
  options: TaskGroupOptions<Tasks, Lenient, State>,
): TaskGroup<ResultsByTaskName<Tasks, true extends Lenient ? Error : never>> {
  const { name, tasks } = options;
  assertValidName(name);
  refuseUnknownKeys(`The group ${name}`, options, GROUP_OPTION_KEYS);
  if (!tasks?.length || tasks.some((step) => step?.kind !== "task")) {
    throw new TypeError(`The group ${name} needs tasks: a list of one or more values made by task().`);
  }
  refuseDuplicateNames(`The group ${name} has two tasks named`, tasks);
  return Object.freeze({ ...options, kind: "group", tasks: [...tasks] });
}

export interface HarnessOptions<State> {
  name: string;
  stages: readonly (Agent | { agent: Agent; next?: (ctx: Context<State>) => Agent | "done" | undefined })[];
}

export function harness<State = AnyState>(options: HarnessOptions<State>): Harness {
  const { name, stages: given } = options;
  assertValidName(name);
  refuseUnknownKeys(`The harness ${name}`, options, ["kind", "name", "stages"]);
  const stages = (given ?? []).map((stage): Stage => (stage && "agent" in stage ? stage : { agent: stage }));
  const agents = stages.map((stage) => stage.agent);
  if (agents.length === 0 || agents.some((member) => member?.kind !== "agent" || member.mode === "subagent")) {
    throw new TypeError(`The harness ${name} needs stages: one or more agents of mode "primary" or "all".`);
  }
  for (const stage of stages) refuseUnknownKeys(`The stage ${stage.agent.name}`, stage, ["agent", "next"]);
  refuseDuplicateNames(`The harness ${name} has two stages named`, agents);
  return Object.freeze({ kind: "harness", name, stages });
}

const TOOL_OPTION_KEYS = ["description", "input", "run"];
const GROUP_OPTION_KEYS = ["kind", "name", "tasks", "onTaskCompleted", "returnExceptions", "summarize"];
const AGENT_AND_TASK_OPTION_KEYS = [
  ...["kind", "name", "instructions", "tools", "model", "onEnter", "onExit", "onSilence"],
  ...["mode", "description", "result", "keepToolCalls"],
];

function assertValidName(name: unknown): void {
  if (typeof name !== "string" || name === "" || name.includes(" > ")) {
    throw new TypeError(`A name must be text without " > " in it, not ${JSON.stringify(name)}.`);
  }
}

function assertValidAgentOrTask<State, Result>(behaviour: AgentOrTaskDefinition<State, Result>): void {
  const { name, instructions, tools, onSilence } = behaviour;
  assertValidName(name);
  refuseUnknownKeys(name, behaviour, AGENT_AND_TASK_OPTION_KEYS);
  if (onSilence && !(onSilence.afterMs > 0 && typeof onSilence.run === "function")) {
    throw new TypeError(`The onSilence of ${name} must be { afterMs, run }: a time above zero, and a function.`);
  }
  if (typeof instructions !== "string" && typeof instructions !== "function") {
    throw new TypeError(`${name} needs instructions: text, or a function that returns text.`);
  }
  if (typeof tools === "function") return;
  if (Array.isArray(tools)) throw new TypeError(`The tools of ${name} must be an object keyed by tool name.`);
  for (const [key, value] of Object.entries(tools ?? {})) {
    if (typeof value !== "function") throw new TypeError(`The tool ${key} of ${name} must be made by tool().`);
    assertProvidersAcceptTool(key, value.input, name);
  }
}

const PORTABLE_TOOL_NAME_PATTERN = /^[\w-]{1,64}$/;
/** The most lenient of the hosted providers' rules. */
const GEMINI_TOOL_NAME_PATTERN = /^[\w.:-]{1,128}$/;

/** A script takes any tool, so its scenarios would pass for an agent that cannot run. */
function assertProvidersAcceptTool(name: string, input: Schema | undefined, owner: string): void {
  if (input && isUnion(input)) {
    throw new TypeError(
      `The input of the tool ${name} of ${owner} is a union, which hosted providers refuse. Put it in a field of z.object().`,
    );
  }
  if (PORTABLE_TOOL_NAME_PATTERN.test(name)) return;
  const problem = `refuse the tool name ${JSON.stringify(name)} of ${owner}. Use up to 64 letters, digits, "_" and "-".`;
  if (!GEMINI_TOOL_NAME_PATTERN.test(name)) throw new TypeError(`Hosted providers ${problem}`);
  warnOnce(`OpenAI and Anthropic ${problem}`);
}

function refuseDuplicateNames(problem: string, members: readonly { name: string }[]): void {
  const twice = members.find((member, index) => members.findIndex(({ name }) => name === member.name) < index);
  if (twice) throw new TypeError(`${problem} ${twice.name}.`);
}
