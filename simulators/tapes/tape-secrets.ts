/** A tape holds placeholders and a run holds true values. This translates between them, for one run. */
import { matchPlaceholders, SECRET_PLACEHOLDER_PATTERN } from "../../engine/input/placeholders.ts";
import { currentSecrets, mapStrings } from "../../engine/input/secrets.ts";
import { withStreamPartsResized } from "../../engine/trace/blanked-events.ts";
import type { TapedResponse } from "./format.ts";

export class TapeSecrets {
  readonly #secrets = currentSecrets();
  /** By label, what this run has where the environment gives no value: an encoding, a part, or a default. */
  readonly #seen = new Map<string, string>();

  blank<Value>(value: Value): Value {
    return this.#secrets.blank(value, (label, text) => {
      if (/\.(?:base64|part)$/.test(label)) this.#seen.set(label, text);
    });
  }

  /** Whether the blanked JSON `local` is `taped` but for secrets that are unset here. */
  matches(taped: string, local: string): boolean {
    const found = matchPlaceholders(taped, local, this.#secrets);
    for (const [label, text] of found ?? []) {
      if (text !== "" && text !== "undefined") this.#seen.set(label, this.#restore(text));
    }
    return found !== undefined;
  }

  blankResponse(response: TapedResponse): TapedResponse {
    return withStreamPartsResized(this.blank(response), response);
  }

  /** A model that gave a secret away does so again in a replay, so that checks still catch it. */
  restoreResponse(response: TapedResponse): TapedResponse {
    const restored = mapStrings(response, (text) => this.#restore(text));
    return withStreamPartsResized(restored, response);
  }

  #restore(text: string): string {
    return text.replace(
      SECRET_PLACEHOLDER_PATTERN,
      (placeholder, label: string) => this.#seen.get(label) ?? this.#secrets.valueOf(label) ?? placeholder,
    );
  }
}
