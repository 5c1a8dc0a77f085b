import { MAIN_SESSION_ID, STACK_SEPARATOR } from "../trace/events.ts";
import { Cancellation } from "../world/cancellation.ts";
import type { Conversation, Session } from "./conversation.ts";
import type { Agent, Context, Task, TaskGroup } from "./definitions.ts";
import type { FrameOutcome, RunningToolCall } from "./outcome.ts";
import type { AnyTools } from "./toolbox.ts";

/** Who gets a context: a tool call, or the hook or function of that name. */
export type ContextOwner = RunningToolCall | string;

export type CreateContext = (frame: Frame, owner: ContextOwner) => Context<never, unknown>;

export interface PendingReply {
  /** Whether it is in `toolRequests`, and not in `jobs`. */
  inline: boolean;
  /** Each speaks the words of a `ctx.say` that was asked for after this reply. */
  laterSpeech: (() => void)[];
}

/** An agent, task or group while it is on a stack. All that changes while it runs is here. */
export class Frame<Definition extends Agent | Task | TaskGroup = Agent | Task | TaskGroup> {
  readonly conversation: Conversation<Frame>;
  readonly session: Session;
  readonly definition: Definition;
  readonly parent: Frame | undefined;
  readonly name: string;
  /** The stack with this frame on top. */
  readonly path: string;
  readonly cancellation = new Cancellation();
  /** Its sub-agents that are still running. */
  readonly children = new Set<Frame>();

  /** Tools that the runtime offers beside the agent's own. */
  builtIns: AnyTools | undefined;
  /** Added to the instructions for as long as this frame is on the stack. */
  directive: string | undefined;

  /** Once set, the frame leaves after its current round. */
  outcome: FrameOutcome | undefined;
  /** Likewise, but the conversation ends with it. */
  ends = false;
  /** Set once its loop has ended, while `onExit` runs and after. */
  exited = false;
  /** Whether its loop is waiting for something to do. */
  idle = false;
  /** The hooks that are running. The caller's words wait for them. */
  readonly hooks = new Set<string>();
  /** Replies and delegations asked for outside a tool, which the loop takes between turns. */
  readonly jobs: (() => Promise<void>)[] = [];
  /** Replies and delegations asked for by the tools of the current round. The first is running. */
  readonly toolRequests: (() => Promise<void>)[] = [];
  /** Each `ctx.reply` that has not finished, in the order asked. */
  readonly openReplies = new Set<PendingReply>();
  /** Above zero while a delegation of its own is under way, or is waiting its turn in the round. */
  parked = 0;
  /** The model call in flight, and whether the caller's words may cancel it. */
  modelCall: { cancellation: Cancellation; interruptible: boolean } | undefined;
  /** What it said to conclude its latest turn. */
  answer: string | undefined;

  readonly #createContext: CreateContext;

  /** A frame at the bottom of the stack has no parent, and is given the function that makes contexts instead. */
  constructor(
    conversation: Conversation<Frame>,
    session: Session,
    definition: Definition,
    parent: Frame | CreateContext,
  ) {
    this.conversation = conversation;
    this.session = session;
    this.definition = definition;
    this.parent = parent instanceof Frame ? parent : undefined;
    this.#createContext = parent instanceof Frame ? parent.#createContext : parent;
    this.name = definition.name;
    this.path = this.parent ? this.parent.path + STACK_SEPARATOR + this.name : this.name;
  }

  get isSubAgent(): boolean {
    return this.session.stack.session !== MAIN_SESSION_ID;
  }

  get cancelled(): boolean {
    return this.cancellation.reason !== undefined;
  }

  get leaving(): boolean {
    return this.outcome !== undefined || this.ends || this.cancelled;
  }

  /** Whether all that it has said has been played, or cut off. */
  get quiet(): boolean {
    return this.isSubAgent || this.conversation.host.speaker.quiet;
  }

  context(owner: ContextOwner): Context<never, unknown> {
    return this.#createContext(this, owner);
  }

  /** Refuses `action` unless this is a task that has no outcome yet. */
  unsettledTask(action: string): Task {
    const { definition, outcome, name } = this as Frame;
    if (definition.kind !== "task") throw new Error(`Only a task can ${action}, and ${name} is not one.`);
    if (outcome) throw new Error(`The task ${name} has already settled.`);
    return definition;
  }

  /** Leaves after the current round, with no further model call. The first outcome stands. */
  settle(outcome: FrameOutcome): void {
    this.outcome ??= outcome;
    this.#dropTurn(outcome.cause);
  }

  endConversation(): void {
    this.ends = true;
    if (this.exited) this.conversation.host.end("agent");
    this.#dropTurn("end");
  }

  /** For a model error, or a definition that threw: it fails the task, or with no parent the conversation. */
  abortWith(error: unknown): void {
    if (this.parent) this.settle({ kind: "fail", cause: "error", error });
    else this.conversation.fail(this, error);
  }

  cancel(reason: string): void {
    for (const child of this.children) child.cancel(reason);
    this.cancellation.cancel(reason);
    this.modelCall?.cancellation.cancel(reason);
    this.conversation.notify();
  }

  /** A reply that a tool asked for is part of the round, so it is still wanted. */
  #dropTurn(reason: string): void {
    if (this.toolRequests.length === 0) this.modelCall?.cancellation.cancel(reason);
    this.conversation.notify();
  }
}

/** A frame with a model and hooks of its own, which a group is not. */
export type AgentOrTaskFrame = Frame<Agent | Task>;
