import type { Json } from "../engine/trace/json.ts";

const TOKEN_PATTERN = /[\p{L}\p{N}_]+(?:-[\p{L}\p{N}_]+)*/gu;
const MIN_ID_LENGTH = 4;

/** The ids that tools gave in a recording and give differently now, as random ones and those from a clock do. */
export class ChangedIds {
  /** Null for a token that has no single replacement. */
  readonly #replacements = new Map<string, string | null>();

  /** Compares two results of one call token by token, unless they differ in shape. */
  learn(recorded: string, now: string): void {
    const [before, after] = [recorded.match(TOKEN_PATTERN) ?? [], now.match(TOKEN_PATTERN) ?? []];
    if (before.length !== after.length) return;
    for (const [index, token] of before.entries()) {
      const replacement = after[index] as string;
      if (token.length < MIN_ID_LENGTH || ![token, replacement].some(isIdLike)) continue;
      const known = this.#replacements.get(token);
      this.#replacements.set(token, known === undefined || known === replacement ? replacement : null);
    }
  }

  replaceInText(text: string): string {
    return text.replace(TOKEN_PATTERN, (token) => this.#replacements.get(token) ?? token);
  }

  /** Gives a copy. */
  replaceInJson(value: Json): Json {
    return JSON.parse(JSON.stringify(value), (_, item: unknown) => {
      if (typeof item === "string") return this.replaceInText(item);
      return (typeof item === "number" && Number(this.#replacements.get(String(item)))) || item;
    });
  }
}

/** A digit, a capital after a small letter, or capitals alone tell an id from a word. */
const isIdLike = (token: string): boolean => /\d|[a-z][A-Z]|^[A-Z_-]+$/.test(token);
