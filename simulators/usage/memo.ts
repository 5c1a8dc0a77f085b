/** The cache is cleared when its keys total this many characters. */
const MAX_CHARACTERS = 8_000_000;
const CHARACTERS_PER_ENTRY = 100;

/** Trials repeat the same texts and counts, so what was worked out for one serves the next. */
export function createMemo<Value>(): (key: string, compute: () => Value) => Value {
  const known = new Map<string, Value>();
  let characters = 0;
  return (key, compute) => {
    if (known.has(key)) return known.get(key) as Value;
    characters += key.length + CHARACTERS_PER_ENTRY;
    if (characters > MAX_CHARACTERS) {
      known.clear();
      characters = 0;
    }
    const value = compute();
    known.set(key, value);
    return value;
  };
}
