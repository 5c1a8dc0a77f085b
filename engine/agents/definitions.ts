/** The shapes of what users define. They refer to each other, so they are declared together. */
import type { Model } from "../host/scope.ts";
import type { Message } from "../trace/thread.ts";
import type { Schema } from "./schema.ts";

export type AnyState = Record<string, unknown>;

/** What a tool or hook can do. `Result` is what its task must complete with; outside a task there is none. */
export interface Context<State = AnyState, Result = never> {
  /** One object for the whole conversation, sub-agents included. */
  readonly state: State;
  /** What this agent's model would be shown now. */
  readonly history: readonly Message[];
  /** Aborts when this agent's work is no longer wanted. */
  readonly signal: AbortSignal;
  /** Says exactly this. It resolves when the words have been played or cut off. */
  readonly say: (text: string) => Promise<void>;
  /** Has the model speak, with `instructions` added to the agent's own. */
  readonly reply: (instructions?: string) => Promise<void>;
  /** Makes a task or a group active until it has a result. */
  readonly delegate: <Value>(target: Task<Value> | TaskGroup<Value>) => Promise<Value>;
  /** Ends this task with a value. */
  readonly complete: (value: Result) => void;
  /** Ends this task by making its `delegate` reject. */
  readonly fail: (error: unknown) => void;
  /** Runs an agent in a child session that sees only `brief`, and gives its final answer. */
  readonly spawn: (agent: Agent, brief: string) => Promise<string>;
  /** Passes the conversation on for good, once the current round of tools has finished. */
  readonly handoff: (agent: Agent) => void;
  /** Passes the conversation on at once, cancelling whatever this agent was doing. */
  readonly switchTo: (agent: Agent) => void;
  /** Ends the conversation after the current round of tools. */
  readonly end: () => void;
  /** Runs real work that the bench cannot see, such as a native driver's. Virtual time stands still meanwhile. */
  readonly io: <Value>(work: () => Value | PromiseLike<Value>) => Promise<Value>;
}

/**
 * A tool can be called like the function it wraps. Being callable also makes TypeScript infer an inline `tool()` after
 * its task, which is how `ctx.complete` learns the task's result and `ctx.state` its type.
 */
export interface Tool<_State = AnyState, Result = never> {
  (input: never, ctx: Context<never, Result>): unknown;
  readonly description: string;
  readonly input: Schema | undefined;
}

export type Tools<State = AnyState, Result = never> = Readonly<Record<string, Tool<State, Result>>>;

/** The bench awaits what it returns. Typing that as `void` lets two agents refer to each other with no annotation. */
export type Hook<State = AnyState, Result = never> = (ctx: Context<State, Result>) => void;

/** What agents and tasks have in common. */
export interface AgentOrTaskDefinition<State = AnyState, Result = never> {
  readonly name: string;
  /** A function is read again for each request. */
  readonly instructions: string | ((ctx: Context<State, Result>) => string);
  /** A function is read again for each request. */
  readonly tools?: Tools<State, Result> | ((ctx: Context<State, Result>) => Tools<State, Result>);
  /** Used instead of the conversation's model, unless that is a script with lines for this agent. */
  readonly model?: Model;
  readonly onEnter?: Hook<State, Result>;
  readonly onExit?: Hook<State, Result>;
  /** Runs each time that nobody has spoken or been at work for `afterMs`. */
  readonly onSilence?: { readonly afterMs: number; readonly run: Hook<State, Result> };
}

/** `primary` can only talk to the caller, `subagent` can only be spawned, and `all` can do both. */
export type Mode = "primary" | "subagent" | "all";

/** With no `State`, it stands for any agent. */
export interface Agent<State = never> extends AgentOrTaskDefinition<State> {
  readonly kind: "agent";
  readonly mode: Mode;
  /** Tells other agents' models when to choose this one. */
  readonly description?: string;
}

export interface Task<Value = unknown> extends AgentOrTaskDefinition<never> {
  readonly kind: "task";
  readonly result: Schema<Value>;
  readonly keepToolCalls?: boolean;
}

export interface TaskGroup<Value = unknown> {
  readonly kind: "group";
  readonly name: string;
  readonly tasks: readonly Task[];
  readonly onTaskCompleted?: (step: { name: string; result: unknown }, ctx: Context<never>) => void;
  readonly returnExceptions?: boolean;
  readonly summarize?: boolean | ((messages: readonly Message[]) => string | Promise<string>);
  /** Only carries the type of the group's result. */
  readonly value?: Value;
}

export interface Stage {
  readonly agent: Agent;
  /** Names the successor, or "done" to end the chain. With `undefined`, the next stage in the list follows. */
  readonly next?: (ctx: Context<never>) => Agent | "done" | undefined;
}

export interface Harness {
  readonly kind: "harness";
  readonly name: string;
  readonly stages: readonly Stage[];
}
