/**
 * The retail domain of τ²-bench (Barres et al., 2025; sierra-research/tau2-bench, MIT), from any of its results files.
 * A recording gives what the caller and the model said, and the model's latency and usage. The tools run for real.
 * Given a model, it runs the domain's tasks on that instead: see live.ts.
 */
import { type Scenario, scenario, transcripts } from "offbook";
import { assertCallerFinished } from "./grade.ts";
import { liveModelAndCaller, type ModelAndCallerFactory } from "./live.ts";
import { retailAgent } from "./retail/agent.ts";
import { freshRetailDatabase, readRetailDataFile } from "./retail/database.ts";
import { readRecordings } from "./retail/recordings.ts";
import { callerGoalOfTask, gradeRetailTask, type RetailTask } from "./retail/task.ts";

const baseScenarioOptions = ({ id }: RetailTask) => ({
  name: `retail task ${id}`,
  agent: retailAgent,
  state: freshRetailDatabase,
});

function recordedScenarios(): Scenario[] {
  const { model, tasks } = readRecordings();
  return tasks.map(({ task, trials }) =>
    scenario({
      ...baseScenarioOptions(task),
      ...transcripts(trials, { like: model }),
      check(run) {
        assertCallerFinished(run);
        gradeRetailTask(task, run);
      },
    }),
  );
}

function liveModelScenarios(cast: ModelAndCallerFactory): Scenario[] {
  const tasks: RetailTask[] = JSON.parse(readRetailDataFile("tasks.json"));
  return tasks.map((task) =>
    scenario({
      ...baseScenarioOptions(task),
      ...cast(callerGoalOfTask(task)),
      check: (run) => gradeRetailTask(task, run),
    }),
  );
}

export default liveModelAndCaller ? liveModelScenarios(liveModelAndCaller) : recordedScenarios();
