/**
 * The airline domain of τ-bench (Yao et al., 2024; sierra-research/tau-bench, MIT): 50 tasks, each with four recorded
 * conversations of gpt-4o. A recording gives what the caller and the model said. The tools run for real, and the
 * verdict comes from the database that they leave. Given a model, it runs the tasks on that instead: see live.ts.
 */
import { type Run, scenario, type TranscriptMessage, transcripts } from "offbook";
import { airlineAgent } from "./airline/agent.ts";
import { type AirlineDatabase, freshAirlineDatabase, readTauBenchFile } from "./airline/database.ts";
import { airlineOperations } from "./airline/operations.ts";
import { assertCallerFinished, assertCallerWasTold, assertTablesMatchGold } from "./grade.ts";
import { liveModelAndCaller } from "./live.ts";
import { applyGoldActions } from "./operation.ts";

interface AirlineTask {
  instruction: string;
  actions: { name: string; kwargs: unknown }[];
  outputs: string[];
}

interface RecordedConversation {
  task_id: number;
  trial: number;
  info: { task: AirlineTask };
  traj: TranscriptMessage[];
}

function gradeAirlineTask(task: AirlineTask, run: Run<AirlineDatabase>): void {
  const actions = task.actions.map(({ name, kwargs }) => ({ name, input: kwargs }));
  const gold = applyGoldActions(airlineOperations, actions, freshAirlineDatabase());
  assertTablesMatchGold([run.state.reservations, gold.reservations], [run.state.users, gold.users]);
  assertCallerWasTold(run, task.outputs);
}

const recordedConversations: RecordedConversation[] = JSON.parse(
  readTauBenchFile("historical_trajectories/gpt-4o-airline.json"),
);
recordedConversations.sort((a, b) => a.task_id - b.task_id || a.trial - b.trial);

export default [...new Set(recordedConversations.map(({ task_id }) => task_id))].map((id) => {
  const trials = recordedConversations.filter(({ task_id }) => task_id === id);
  const { task } = (trials[0] as RecordedConversation).info;
  const setup = { name: `airline task ${id}`, agent: airlineAgent, state: freshAirlineDatabase };
  if (liveModelAndCaller)
    return scenario({ ...setup, ...liveModelAndCaller(task.instruction), check: (run) => gradeAirlineTask(task, run) });
  return scenario({
    ...setup,
    ...transcripts(trials.map(({ traj }) => traj)),
    check(run) {
      const transferred = run.toolCalls.some(({ name, error }) => name === "transfer_to_human_agents" && !error);
      if (!transferred) assertCallerFinished(run);
      gradeAirlineTask(task, run);
    },
  });
});
