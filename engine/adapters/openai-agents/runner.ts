/**
 * `asTool`, a guardrail's agent and a plain `run()` in a tool all make a runner of their own, which no hook of ours
 * reaches and which would call OpenAI. They all pass through `Runner.prototype.run`, so that method is patched.
 */
import {
  type Agent,
  type AgentInputItem,
  type AgentOutputType,
  type NonStreamRunOptions,
  Runner,
  type RunResult,
  RunState,
  StreamedRunResult,
} from "@openai/agents";
import { proxyAgent, sdkRunStorage } from "./proxy-agent.ts";
import { SdkRun } from "./sdk-run.ts";

type SdkResult = RunResult<unknown, Agent<unknown, AgentOutputType>>;
type SdkRunInput = string | AgentInputItem[] | SdkResult["state"];
type SdkRunOptions = NonStreamRunOptions<unknown> | undefined;
type RunnerRunMethod = (this: Runner, agent: Agent, input: SdkRunInput, options: SdkRunOptions) => Promise<SdkResult>;

const originalRunnerRun = Runner.prototype.run as RunnerRunMethod;

/** Runs `agent` in `run`, and resumes it after each approval that the adapter can decide. */
export function runAgentWithApprovals(
  run: SdkRun,
  runner: Runner,
  agent: Agent,
  input: SdkRunInput,
  given: SdkRunOptions,
): Promise<SdkResult> {
  const { approve } = run;
  const handlers = given?.errorHandlers;
  const maxTurns: NonNullable<typeof handlers>["maxTurns"] = (details) => {
    run.stack.reportStepCap(run.steps);
    return (handlers?.maxTurns ?? handlers?.default)?.(details);
  };
  const options = { ...given, errorHandlers: { ...handlers, maxTurns } };
  const proxy = proxyAgent(agent, run);
  return sdkRunStorage.run({ run, cause: "run()" }, async () => {
    let result = await originalRunnerRun.call(runner, proxy, input, options);
    while (approve && result.interruptions.length > 0) {
      for (const item of result.interruptions) {
        if (await approve(item)) result.state.approve(item);
        else result.state.reject(item);
      }
      result = await originalRunnerRun.call(runner, proxy, result.state, options);
    }
    return result;
  });
}

/** Outside a scenario, a runner does what it always did. */
const runAsSubAgent: RunnerRunMethod = async function (agent, input, options) {
  const current = sdkRunStorage.getStore();
  if (!current) return originalRunnerRun.call(this, agent, input, options);
  const { context, approve } = current.run;
  if (input instanceof RunState) {
    // A state that was saved and loaded holds the real tools and model, past every stand-in.
    return context.host.scope.abort(
      "bench.adapter",
      `The run of ${agent.name} was paused and resumed, which the bench cannot follow.`,
    );
  }
  const stack = current.run.stack.spawn(agent.name, current.cause);
  const run = new SdkRun(context, stack, context.life, approve);
  const answered = (result: SdkResult): void => {
    run.recordUnclaimedCalls(result.interruptions.length > 0 ? undefined : result.history);
    stack.return("answer", { result: result.interruptions.length > 0 ? null : result.finalOutput });
  };
  const failed = (error: unknown): void => {
    run.recordUnclaimedCalls(undefined, error);
    stack.return(context.life.reason ?? "error", { error });
  };
  try {
    const result = await runAgentWithApprovals(run, this, agent, input, options);
    if (result instanceof StreamedRunResult) result.completed.then(() => answered(result), failed);
    else answered(result);
    return result;
  } catch (error) {
    failed(error);
    throw error;
  }
};

export function patchRunner(): void {
  Runner.prototype.run = runAsSubAgent as Runner["run"];
}
