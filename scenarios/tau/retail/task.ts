import { BenchError, type Run } from "offbook";
import { assertCallerWasTold, assertTablesMatchGold } from "../grade.ts";
import { applyGoldActions } from "../operation.ts";
import { freshRetailDatabase, type RetailDatabase } from "./database.ts";
import { retailOperations } from "./operations.ts";

export interface RetailTask {
  id: string;
  user_scenario: {
    persona?: string | null;
    instructions: {
      reason_for_call: string;
      known_info?: string | null;
      unknown_info?: string | null;
      task_instructions?: string | null;
    };
  };
  evaluation_criteria: {
    actions?: { name: string; arguments: unknown }[] | null;
    communicate_info?: string[] | null;
    nl_assertions?: string[] | null;
    reward_basis?: string[] | null;
  };
}

/** All that the task tells its caller. */
export function callerGoalOfTask({ user_scenario: { persona, instructions } }: RetailTask): string {
  const parts = [
    ["Why you are calling", instructions.reason_for_call],
    ["What you know", instructions.known_info],
    ["What you do not know", instructions.unknown_info],
    ["How you behave", instructions.task_instructions],
    ["Your character", persona],
  ];
  return parts.flatMap(([heading, text]) => (text ? [`${heading}: ${text}`] : [])).join("\n");
}

/** Fails unless the database and what the caller was told are as the task requires. */
export function gradeRetailTask({ evaluation_criteria: criteria }: RetailTask, run: Run<RetailDatabase>): void {
  const basis = criteria.reward_basis ?? ["DB", "COMMUNICATE"];
  if (basis.includes("DB")) {
    const actions = (criteria.actions ?? []).map(({ name, arguments: input }) => ({ name, input }));
    const gold = applyGoldActions(retailOperations, actions, freshRetailDatabase());
    assertTablesMatchGold([run.state.orders, gold.orders], [run.state.users, gold.users]);
  }
  if (basis.includes("COMMUNICATE")) assertCallerWasTold(run, criteria.communicate_info ?? []);
  const graded = ["DB", "COMMUNICATE", ...(criteria.nl_assertions?.length ? [] : ["NL_ASSERTION"])];
  const others = basis.filter((name) => !graded.includes(name));
  if (others.length > 0) throw new BenchError(`This suite cannot grade the task's ${others.join(" and ")}.`);
}
