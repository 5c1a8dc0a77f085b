import { z } from "zod";
import { errorMessageOf } from "../input/errors.ts";
import { copyAsJson } from "../trace/json.ts";
import type { Thread } from "../trace/thread.ts";
import { exitFrame, runHook } from "./agent-loop.ts";
import { callModel } from "./call-model.ts";
import type { Task, TaskGroup } from "./definitions.ts";
import type { Frame } from "./frame.ts";
import { MAX_GO_BACKS_PER_GROUP } from "./limits.ts";
import { runInChildFrame, runTask } from "./nesting.ts";
import type { FrameOutcome } from "./outcome.ts";
import { type AnyTools, builtInTool } from "./toolbox.ts";

type GroupFrame = Frame<TaskGroup>;
type ResultsByStepName = Record<string, unknown>;

/** What `delegate` rejects with when a step of a group fails. Its `cause` is the step's own error. */
export class TaskGroupError extends Error {
  override readonly name = "TaskGroupError";
  /** Those of the steps that had finished. */
  readonly results: ResultsByStepName;

  constructor(group: string, step: string, cause: unknown, results: ResultsByStepName) {
    super(`${group} failed at ${step}: ${errorMessageOf(cause)}`, { cause });
    this.results = results;
  }
}

export function runGroup(parent: Frame, group: TaskGroup, cause: string): Promise<FrameOutcome> {
  return runInChildFrame(parent, group, cause, async (frame) => {
    const before = frame.session.thread;
    const results = await runSteps(frame);
    if (group.summarize && !frame.leaving) await summarizeGroupHistory(frame, before);
    frame.settle({ kind: "complete", cause: "last step", value: results, recorded: copyAsJson(results) });
    return exitFrame(frame, undefined);
  });
}

async function runSteps(frame: GroupFrame): Promise<ResultsByStepName> {
  const group = frame.definition;
  const results: ResultsByStepName = {};
  const queue = [...group.tasks];
  let stepsBack = 0;
  let cause = "first step";
  for (let step = queue.shift(); step && !frame.leaving; step = queue.shift()) {
    const goBack = stepsBack < MAX_GO_BACKS_PER_GROUP ? goBackTools(group)[group.tasks.indexOf(step)] : undefined;
    const outcome = await runTask(frame, step, cause, goBack);
    cause = outcome.kind === "back" ? "step back" : "next step";
    if (outcome.kind === "back") {
      stepsBack++;
      queue.unshift(...group.tasks.filter(({ name }) => outcome.steps.includes(name)), step);
    } else if (outcome.kind === "complete") {
      results[step.name] = outcome.value;
      await runOnTaskCompleted(frame, step, results);
    } else if (outcome.kind === "fail" && group.returnExceptions) {
      results[step.name] = outcome.error instanceof Error ? outcome.error : new Error(errorMessageOf(outcome.error));
    } else if (outcome.kind === "fail") {
      const error = new TaskGroupError(group.name, step.name, outcome.error, results);
      frame.settle({ kind: "fail", cause: "failed step", error });
    }
  }
  return results;
}

/** Awaits `onTaskCompleted`, and runs the jobs that it queues. If it throws, the group fails. */
async function runOnTaskCompleted(frame: GroupFrame, { name }: Task, results: ResultsByStepName): Promise<void> {
  const { onTaskCompleted } = frame.definition;
  if (!onTaskCompleted) return;
  const { replyPending } = frame.session;
  runHook(frame, "onTaskCompleted", (ctx) => onTaskCompleted({ name, result: results[name] }, ctx));
  while (!frame.leaving && (frame.hooks.size > 0 || frame.jobs.length > 0)) {
    await frame.conversation.until(() => frame.leaving || frame.hooks.size === 0 || frame.jobs.length > 0);
    await frame.jobs.shift()?.();
  }
  // If the hook spoke, the next task must still reply.
  frame.session.replyPending ||= replyPending;
  if (frame.outcome?.kind === "fail") {
    frame.outcome.error = new TaskGroupError(frame.name, name, frame.outcome.error, results);
  }
}

const goBackToolsByGroup = new WeakMap<TaskGroup, (AnyTools | undefined)[]>();

/** For each step, the tool that returns to the ones before it. */
function goBackTools(group: TaskGroup): (AnyTools | undefined)[] {
  const known = goBackToolsByGroup.get(group);
  if (known) return known;
  const tools = group.tasks.map((_, index) => {
    const earlier = group.tasks.slice(0, index).map(({ name }) => name);
    if (earlier.length === 0) return undefined;
    const go_back = builtInTool(
      "Go back when the caller wants to change an earlier answer. This step resumes afterwards.",
      z.object({ steps: z.array(z.enum(earlier)).min(1) }),
      ({ steps }, _, { frame }) => {
        frame.unsettledTask("go back");
        frame.settle({ kind: "back", cause: "tool go_back", steps });
      },
    );
    return { go_back };
  });
  goBackToolsByGroup.set(group, tools);
  return tools;
}

const SUMMARY_INSTRUCTIONS =
  "Summarise this part of a conversation for the agent who will continue it. Keep every fact, decision and promise.";

async function summarizeGroupHistory(frame: GroupFrame, before: Thread): Promise<void> {
  const { session, definition } = frame;
  const messages = session.thread.slice(before.length);
  const ask = async (): Promise<string | undefined> => {
    const text = messages.flatMap(({ role, text }) => (text ? [`${role}: ${text}`] : [])).join("\n");
    const thread = before.rewind(0).append({ role: "user", text });
    return (await callModel(frame, { instructions: SUMMARY_INSTRUCTIONS, toolSpecs: [], thread, interruptible: false }))
      ?.text;
  };
  try {
    const cancelled = new Promise<undefined>((resolve) => frame.cancellation.onCancel(() => resolve(undefined)));
    const writing = typeof definition.summarize === "function" ? definition.summarize(messages) : ask();
    const summary = await Promise.race([writing, cancelled]);
    if (summary && !frame.cancelled) {
      session.thread = before.append({ role: "assistant", text: `Summary of ${frame.name}: ${summary}` });
    }
  } catch {
    // The results matter more than a short history, so the messages stay as they are.
  }
}
