/** Fails a test, or else its process, for what went wrong in a call that the test did not look at. */

/** Gives the problem, if by then there still is one. */
type ProblemFinder = () => string | undefined;

interface VitestTask {
  type: string;
  concurrent?: boolean;
  result?: { state: string };
  context: { onTestFinished(listener: () => void): void };
}

const vitestGlobals = globalThis as {
  __vitest_worker__?: { current?: VitestTask; onCleanup?(listener: () => void): void };
};

const findersAtExit = new Set<ProblemFinder>();

/** It gives the function that cancels the report. */
export function reportAtExit(findProblem: ProblemFinder): () => void {
  // Vitest ignores its workers' exit codes. It keeps its listeners in a set.
  const worker = vitestGlobals.__vitest_worker__;
  if (worker?.onCleanup) worker.onCleanup(throwProblems);
  else if (!process.listeners("exit").includes(printProblems)) process.on("exit", printProblems);
  findersAtExit.add(findProblem);
  return () => findersAtExit.delete(findProblem);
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
  const problems = [...findersAtExit].flatMap((findProblem) => findProblem() ?? []);
  findersAtExit.clear();
  return problems.join("\n\n");
}

function throwProblems(): void {
  const problems = takeProblems();
  if (problems) throw new Error(problems);
}

/** A process that is failing already has its own error to show. */
function printProblems(exitCode: number): void {
  const problems = exitCode === 0 && !process.exitCode && takeProblems();
  if (!problems) return;
  console.error(problems);
  process.exitCode = 1;
}
