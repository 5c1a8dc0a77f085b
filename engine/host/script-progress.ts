export interface ScriptLine {
  readonly text: string;
}

/** How far a scripted caller got. The trace holds only what was said, and not what should have been. */
export class ScriptProgress {
  /** Set by a hang-up or a Stop that waited for the agents to settle, and so cut nothing short. */
  leftAfterSettling = false;
  readonly #planned = new Set<ScriptLine>();
  readonly #begun: ScriptLine[] = [];

  plan(text: string): ScriptLine {
    const line = { text };
    this.#planned.add(line);
    return line;
  }

  begin(line: ScriptLine): void {
    this.#planned.delete(line);
    this.#begun.push(line);
  }

  /** The lines that did not become one of the conversation's `turns`. */
  unsaid(turns: number): ScriptLine[] {
    return [...this.#begun.slice(turns), ...this.#planned];
  }
}
