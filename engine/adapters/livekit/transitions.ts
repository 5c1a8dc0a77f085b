import { Task, voice } from "@livekit/agents";
import type { ReturnOutcome, Stack } from "../../host/stack.ts";
import { toolOutcomeFromOutput } from "../../host/tool-log.ts";
import { traceNameOfAgent } from "./agent-names.ts";
import { TOOL_OR_HOOK_TASK_NAME_PATTERN } from "./private-members.ts";

/** LiveKit reports a push, a pop and a handoff alike. This tells them apart, and records each as a transition. */
export class TransitionTracker {
  readonly stack: Stack;
  readonly #isClosing: () => boolean;
  readonly #agents: voice.Agent[];
  /** For each agent that is about to start: whether its predecessor waits for it, and why it starts. */
  readonly #arrivals = new WeakMap<voice.Agent, { awaited: boolean; cause: string }>();
  readonly #outcomes = new WeakMap<voice.Agent, { outcome: ReturnOutcome; cause: string; isCancelled: boolean }>();
  /** Set once the conversation is over, when LiveKit cancels the tasks by completing them. */
  endCause: string | undefined;

  constructor(stack: Stack, first: voice.Agent, isClosing: () => boolean) {
    this.#isClosing = isClosing;
    this.stack = stack;
    this.#agents = [first];
    if (first instanceof voice.AgentTask) this.#watch(first);
  }

  /** Set if a task that nothing waits for is alone on the stack, and completed before the conversation ended. */
  get rootOutcome(): ReturnOutcome | undefined {
    const settled = this.#agents.length === 1 ? this.#outcomes.get(this.#agents[0] as voice.Agent) : undefined;
    return settled?.isCancelled ? undefined : settled?.outcome;
  }

  /** LiveKit has been asked to start `agent`, which it does once the active one has finished what it was doing. */
  expect(agent: voice.Agent, awaited: boolean, tool: string | undefined): void {
    const cause = awaited ? currentTransitionCause("run") : tool ? `tool ${tool}` : "updateAgent";
    this.#arrivals.set(agent, { awaited, cause });
    if (awaited && agent instanceof voice.AgentTask) this.#watch(agent);
  }

  /** `agent` has become the active one. */
  arrive(agent: voice.Agent): void {
    const arrival = this.#arrivals.get(agent);
    this.#arrivals.delete(agent);
    if (!arrival) {
      while (this.#agents.includes(agent) && this.#agents.at(-1) !== agent)
        this.#pop("resumed", `${traceNameOfAgent(agent)} resumed.`);
    } else if (arrival.awaited) {
      this.#agents.push(agent);
      this.stack.delegate(traceNameOfAgent(agent), arrival.cause);
    } else {
      // A task can hand off, and then nothing ever returns to the agents that wait for it.
      while (this.#agents.length > 1) this.#pop(arrival.cause, `Abandoned for ${traceNameOfAgent(agent)}.`);
      this.#agents[0] = agent;
      this.stack.handoff(traceNameOfAgent(agent), arrival.cause);
    }
  }

  #pop(cause: string, error: string): void {
    const settled = this.#outcomes.get(this.#agents.pop() as voice.Agent);
    this.stack.return(settled?.cause ?? cause, settled?.outcome ?? { error });
  }

  /** No event carries a task's result. */
  #watch(task: voice.AgentTask): void {
    const complete = task.complete.bind(task);
    task.complete = (result) => {
      complete(result);
      const outcome = result instanceof Error ? { error: result } : { result: toolOutcomeFromOutput(result).output };
      this.#outcomes.set(task, {
        outcome,
        cause: this.endCause ?? currentTransitionCause("complete"),
        isCancelled: this.#isClosing(),
      });
    };
  }
}

/** The tool or hook whose code is running, read from the name of LiveKit's current task. */
function currentTransitionCause(otherwise: string): string {
  const [, tool, hook] = TOOL_OR_HOOK_TASK_NAME_PATTERN.exec(Task.current()?.name ?? "") ?? [];
  return tool ? `tool ${tool}` : (hook ?? otherwise);
}
