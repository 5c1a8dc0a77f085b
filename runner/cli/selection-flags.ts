/** The flags that choose some of a suite's scenarios. */
import { Option } from "commander";
import type { Selection } from "../../engine/store/selection.ts";
import { collectRepeatedOption } from "./options.ts";

export interface SelectionFlags {
  testNamePattern?: string[];
  tag?: string[];
}

export const namePatternOption = (): Option =>
  new Option(
    "-t, --test-name-pattern <pattern>",
    "only scenarios whose name holds this text or regular expression (repeatable)",
  ).argParser(collectRepeatedOption);

export const tagOption = (): Option =>
  new Option("--tag <name>", "only scenarios with this tag (repeatable)").argParser(collectRepeatedOption);

/** Unset for the whole suite. */
export const selectionFromFlags = ({ testNamePattern: patterns, tag: tags }: SelectionFlags): Selection | undefined =>
  patterns || tags ? { patterns, tags } : undefined;
