import type { FailureDetail } from "../../trace/failure.ts";
import type { Run } from "../../trace/views.ts";
import { type Expectation, type WindowExpectation, windowsOf } from "./schema.ts";

/** The whole run, or the stretch from one caller turn to the next. */
export interface Window {
  run: Run<unknown>;
  /** As it was at the end of the window. */
  state: unknown;
  turn: number | undefined;
  start: number;
  end: number;
}

export const within = <Item extends { seq: number }>({ start, end }: Window, items: Item[]): Item[] =>
  items.filter(({ seq }) => seq >= start && seq < end);

/** The first of `keys` that the whole run or any turn has. */
export const expectedKeyOf = (expect: Expectation, ...keys: (keyof WindowExpectation)[]): string | undefined =>
  keys.find((key) => windowsOf(expect).some((window) => window[key] !== undefined));

/** Gives what is wrong with one key of `expect`. */
export type KeyCheck<Key extends keyof WindowExpectation> = (
  window: Window,
  wanted: NonNullable<WindowExpectation[Key]>,
) => Iterable<FailureDetail>;
