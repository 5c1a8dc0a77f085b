import { type Context, type Tool, tool } from "offbook";
import type { z } from "zod";

/** What a tool does to a domain's database. The agent runs it as a tool, and the grader runs it as a gold action. */
export interface DatabaseOperation<Database> {
  description: string;
  input: z.ZodType;
  apply(input: never, database: Database): unknown;
}

export type OperationsByName<Database> = Readonly<Record<string, DatabaseOperation<Database>>>;

export function defineOperation<Input, Database>(
  description: string,
  input: z.ZodType<Input>,
  apply: (input: Input, database: Database) => unknown,
): DatabaseOperation<Database> {
  return { description, input, apply };
}

/** The operations as tools whose `ctx.state` is the database. */
export function operationsAsTools<Database>(
  operations: OperationsByName<Database>,
  format: (result: unknown) => unknown = (result) => result,
): Record<string, Tool<Database>> {
  const entries = Object.entries(operations).map(([name, { description, input, apply }]) => [
    name,
    tool({ description, input, run: (given, ctx: Context<Database>) => format(apply(given as never, ctx.state)) }),
  ]);
  return Object.fromEntries(entries);
}

/** Applies a task's gold actions. As in tau-bench, one that fails is passed over. */
export function applyGoldActions<Database>(
  operations: OperationsByName<Database>,
  actions: readonly { name: string; input: unknown }[],
  database: Database,
): Database {
  for (const { name, input } of actions) {
    try {
      const { apply, input: schema } = operations[name] as DatabaseOperation<Database>;
      apply(schema.parse(input) as never, database);
    } catch {}
  }
  return database;
}
