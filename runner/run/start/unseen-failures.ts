/** Fails a test, or else its file or its process, for what went wrong in a call that the test did not look at. */

/** Gives the problem, if by then there still is one. */
type ProblemFinder = () => string | undefined;

interface VitestTask {
  type: string;
  file: object;
  concurrent?: boolean;
  result?: { state: string };
  context: { onTestFinished(listener: () => void): void };
}

/** "offbook" must load without Vitest, so it is reached through its globals. */
const vitestGlobals = globalThis as {
  __vitest_worker__?: { current?: VitestTask; config: { sequence: { hooks: string } } };
  __vitest_index__?: { TestRunner?: { getSuiteHooks?(suite: object): { afterAll: (() => void)[] } | undefined } };
};

const problemFindersAtExit = new Set<ProblemFinder>();

/** It gives the function that cancels the report. */
export function reportAtExit(findProblem: ProblemFinder): () => void {
  throwProblemsAfterVitestFile();
  if (!process.listeners("exit").includes(printProblemsAndFailProcess)) process.on("exit", printProblemsAndFailProcess);
  problemFindersAtExit.add(findProblem);
  return () => problemFindersAtExit.delete(findProblem);
}

/** Vitest ignores its workers' exit codes. This adds a hook that runs after the file's own, unless hooks run in parallel. */
function throwProblemsAfterVitestFile(): void {
  const { current, config } = vitestGlobals.__vitest_worker__ ?? {};
  const hooks = current && vitestGlobals.__vitest_index__?.TestRunner?.getSuiteHooks?.(current.file)?.afterAll;
  if (!hooks || hooks.includes(throwProblems)) return;
  if (config?.sequence.hooks === "stack") hooks.unshift(throwProblems);
  else if (config?.sequence.hooks === "list") hooks.push(throwProblems);
}

/** Only Vitest tells which test is running, and only if tests go one at a time. */
export function reportWhenTestEnds(findProblem: ProblemFinder): void {
  const task = vitestGlobals.__vitest_worker__?.current;
  if (task?.type !== "test" || task.concurrent) return void reportAtExit(findProblem);
  task.context.onTestFinished(() => {
    const problem = task.result?.state === "fail" ? undefined : findProblem();
    if (problem) throw new Error(problem);
  });
}

function takeProblems(): string {
  const problems = [...problemFindersAtExit].flatMap((findProblem) => findProblem() ?? []);
  problemFindersAtExit.clear();
  return problems.join("\n\n");
}

function throwProblems(): void {
  const problems = takeProblems();
  if (problems) throw new Error(problems);
}

/** A process that is failing already has its own error to show. */
function printProblemsAndFailProcess(exitCode: number): void {
  const problems = exitCode === 0 && !process.exitCode && takeProblems();
  if (!problems) return;
  console.error(problems);
  process.exitCode = 1;
}
