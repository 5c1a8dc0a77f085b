import type { Task, voice } from "@livekit/agents";

/** What runs one agent within a session. LiveKit does not export its class. */
export type AgentActivity = ReturnType<voice.Agent["getActivityOrThrow"]>;

type QueuedSpeech = [priority: number, queuedAt: number, speech: voice.SpeechHandle];

/** The private fields of an activity that the adapter depends on. */
interface ActivityPrivateFields {
  speechTasks: Set<Task<void>>;
  speechQueue: { push(entry: QueuedSpeech): boolean };
}

/** The hooks, replies and speeches that an activity has under way. */
export function runningTasksOf(activity: AgentActivity | undefined): Task<void>[] {
  return activity ? [...(activity as unknown as ActivityPrivateFields).speechTasks] : [];
}

/** LiveKit orders speeches by a clock in nanoseconds, which never ties. The virtual one does, so this counts instead. */
export function keepSpeechesInOrder(activity: AgentActivity): void {
  const queue = (activity as unknown as ActivityPrivateFields).speechQueue;
  if (Object.hasOwn(queue, "push")) return;
  const push = queue.push.bind(queue);
  const places = new WeakSet<QueuedSpeech>();
  let count = 0;
  queue.push = (entry) => {
    if (!places.has(entry)) entry[1] = count++;
    places.add(entry);
    return push(entry);
  };
}
