export interface ScriptLine {
  readonly text: string;
}

/** How far a scripted caller got. The trace holds only what was said, and not what should have been. */
export class ScriptProgress {
  /** Set by a hang-up or a Stop that waited for the agents to settle, and so cut nothing short. */
  leftAfterSettling = false;
  /** For each call to a scripted human, the lines that are yet to be said. */
  readonly unsaidByHumans: string[][] = [];
  #planned = new Set<ScriptLine>();
  readonly #begun: ScriptLine[] = [];

  plan(text: string): ScriptLine {
    const line = { text };
    this.#planned.add(line);
    return line;
  }

  begin(line: ScriptLine, isTurn: boolean): void {
    this.#planned.delete(line);
    if (isTurn) this.#begun.push(line);
  }

  /** `later` are the lines after that step in its own list. A hang-up in a branch is meant to skip those outside it. */
  leaveAfterSettling(later: readonly (ScriptLine | undefined)[]): void {
    this.leftAfterSettling = true;
    this.#planned = new Set(later.filter((line) => line && this.#planned.has(line)) as ScriptLine[]);
  }

  /** The lines that did not become one of the conversation's `turns`. */
  unsaid(turns: number): ScriptLine[] {
    return [...this.#begun.slice(turns), ...this.#planned];
  }
}
