/** The hooks, replies and speeches that each agent of a session has under way. LiveKit runs each as a `Task`. */
import { Task, voice } from "@livekit/agents";
import { wrapMethod } from "../../world/replace.ts";
import { REPLY_TASK_NAME, SAY_TASK_NAME } from "./private-members.ts";

type TaskOwner = { tasks: RunningTasks; agent: voice.Agent };

const ownersByTask = new WeakMap<Task<unknown>, TaskOwner>();
/** LiveKit makes a speech's first task in the same tick as it reports the speech. */
let ownerOfNewSpeech: TaskOwner | undefined;

wrapMethod(Task, "from", (_self, [, , name], proceed) => {
  if (name !== REPLY_TASK_NAME && name !== SAY_TASK_NAME) return proceed();
  // The reply to a round of tool calls is started by the reply that made them.
  const owner = ownerOfNewSpeech ?? ownersByTask.get(Task.current() as Task<unknown>);
  ownerOfNewSpeech = undefined;
  const task = proceed() as Task<unknown>;
  owner?.tasks.add(task, owner.agent);
  return task;
});

export class RunningTasks {
  readonly #tasks = new Set<Task<unknown>>();

  /** `speaker` gives the agent that a new speech would go to. */
  constructor(session: voice.AgentSession, speaker: () => voice.Agent) {
    session.on(voice.AgentSessionEventTypes.SpeechCreated, () => {
      ownerOfNewSpeech = { tasks: this, agent: speaker() };
    });
  }

  /** A task that has an agent keeps it. */
  add(task: Task<unknown> | undefined, agent: voice.Agent): void {
    if (!task || ownersByTask.has(task)) return;
    ownersByTask.set(task, { tasks: this, agent });
    this.#tasks.add(task);
  }

  of(agent: voice.Agent | undefined): Task<unknown>[] {
    for (const task of this.#tasks) if (task.done) this.#tasks.delete(task);
    return [...this.#tasks].filter((task) => ownersByTask.get(task)?.agent === agent);
  }
}
