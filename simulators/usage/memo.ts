import { mapKeyOf } from "../../engine/input/text-key.ts";

/** The cache is cleared when its keys total this many characters. */
const MAX_CACHED_KEY_CHARACTERS = 8_000_000;
const ENTRY_OVERHEAD_CHARACTERS = 100;

/** Trials repeat the same texts and counts, so what was worked out for one serves the next. */
export function createMemo<Value>(): (key: string, compute: () => Value) => Value {
  const known = new Map<string, Value>();
  let characters = 0;
  return (text, compute) => {
    const key = mapKeyOf(text);
    if (known.has(key)) return known.get(key) as Value;
    characters += key.length + ENTRY_OVERHEAD_CHARACTERS;
    if (characters > MAX_CACHED_KEY_CHARACTERS) {
      known.clear();
      characters = 0;
    }
    const value = compute();
    known.set(key, value);
    return value;
  };
}
