import { createHash } from "node:crypto";
import { currentSecrets } from "../../engine/input/secrets.ts";

/** A running hash of all that comes before a reply. It goes on tapes, so secrets are blanked first. */
export class PromptHash {
  readonly #hash = createHash("sha256");
  readonly #secrets = currentSecrets();
  #hashedCount = 0;

  /** Each call's `items` must begin with those of the call before. */
  of(items: readonly unknown[], tools: unknown): string {
    if (this.#hashedCount === 0) this.#add(tools ?? []);
    for (const item of items.slice(this.#hashedCount)) this.#add(item);
    this.#hashedCount = items.length;
    return this.#hash.copy().digest("hex").slice(0, 16);
  }

  #add(value: unknown): void {
    this.#hash.update(JSON.stringify(this.#secrets.blank(value)));
  }
}
