/** The `findings` of a baseline file: the failures that `explore` accepts. */
import { existsSync } from "node:fs";
import { z } from "zod";
import { parseInput } from "../../engine/input/parse-input.ts";
import { missingBaselineError, readBaselineSections, writeBaselineSections } from "./file.ts";

/** Only `signature` is matched. The rest is for people, and tells of the run in which it was first seen. */
const acceptedFindingSchema = z.looseObject({
  signature: z.string(),
  failure: z.string().optional(),
  scenario: z.string().optional(),
  when: z.string().optional(),
  reason: z.string().optional(),
});
const findingsSectionSchema = z.object({ findings: z.array(acceptedFindingSchema).default([]) });

export type AcceptedFinding = z.output<typeof acceptedFindingSchema>;

export class FindingsBaseline {
  readonly path: string;
  readonly isUpdate: boolean;
  readonly accepted: readonly AcceptedFinding[];

  /** Reads the file now, so that a mistake costs no runs. */
  constructor(path: string, isUpdate = false) {
    if (!isUpdate && !existsSync(path)) throw missingBaselineError(path);
    this.path = path;
    this.isUpdate = isUpdate;
    this.accepted = this.#read();
  }

  /** Never removes or rewrites an entry: a search is a sample, and may miss a bug that is still there. */
  accept(entries: readonly AcceptedFinding[]): void {
    const current = this.#read();
    const added = entries.filter((entry) => !current.some(({ signature }) => signature === entry.signature));
    writeBaselineSections(this.path, { findings: [...current, ...added] });
  }

  #read(): AcceptedFinding[] {
    const sections = existsSync(this.path) ? readBaselineSections(this.path) : {};
    return parseInput(findingsSectionSchema, sections, `The baseline ${this.path}`).findings;
  }
}
