import { colourText } from "./text.ts";

const BAR_WIDTH = 24;
const MIN_REDRAW_INTERVAL_MS = 50;
const CLEAR_LINE = "\r\u001b[2K";

/** A bar that stays beneath the other output on a terminal. Anywhere else there is no bar, only the lines. */
export class ProgressBar {
  readonly #stream: NodeJS.WriteStream;
  #bar = "";
  #drawnMs = 0;

  constructor(stream: NodeJS.WriteStream) {
    this.#stream = stream;
  }

  print(text: string): void {
    this.#stream.write(`${this.#bar && CLEAR_LINE}${text}\n${this.#bar}`);
  }

  update(done: number, total: number, notPassed: number, note?: string): void {
    if (!this.#stream.isTTY) return;
    const filled = Math.round((BAR_WIDTH * done) / Math.max(1, total));
    const bar =
      colourText(notPassed > 0 ? "red" : "green", "━".repeat(filled)) +
      colourText("dim", "─".repeat(BAR_WIDTH - filled));
    this.#bar = `${bar} ${done}/${total}${notPassed > 0 ? `, ${notPassed} not passed` : ""}${note ? `, ${note}` : ""}`;
    // Throttles redraws, since a batch finishes thousands of runs a second.
    if (performance.now() - this.#drawnMs < MIN_REDRAW_INTERVAL_MS) return;
    this.#drawnMs = performance.now();
    this.#stream.write(CLEAR_LINE + this.#bar);
  }

  finish(): void {
    if (this.#bar) this.#stream.write(CLEAR_LINE);
    this.#bar = "";
  }
}
