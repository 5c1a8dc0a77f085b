import type { FailureDetail } from "../../trace/failure.ts";
import type { Run } from "../../trace/views.ts";
import { type Expectation, runAndTurnExpectations, type WindowExpectation } from "./schema.ts";

/** The whole run, or the stretch from one caller turn to the next. */
export interface TraceWindow {
  run: Run<unknown>;
  /** As it was at the end of the window. */
  state: unknown;
  turn: number | undefined;
  start: number;
  end: number;
}

export const itemsInWindow = <Item extends { seq: number }>({ start, end }: TraceWindow, items: Item[]): Item[] =>
  items.filter(({ seq }) => seq >= start && seq < end);

/** The first of `keys` that the whole run or any turn has. */
export const firstExpectKeyPresent = (expect: Expectation, ...keys: (keyof WindowExpectation)[]): string | undefined =>
  keys.find((key) => runAndTurnExpectations(expect).some((window) => window[key] !== undefined));

/** Gives what is wrong with one key of `expect`. */
export type ExpectKeyCheck<Key extends keyof WindowExpectation> = (
  window: TraceWindow,
  wanted: NonNullable<WindowExpectation[Key]>,
  expect: WindowExpectation,
) => Iterable<FailureDetail>;
