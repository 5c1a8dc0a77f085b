import { isDeepStrictEqual } from "node:util";

/** One run's view of records that all runs share. A record is copied only when that run edits it. */
export class CopyOnWriteTable<Row> {
  readonly #shared: Readonly<Record<string, Row>>;
  readonly #own = new Map<string, Row>();
  readonly #missing: string;

  /** `missing` is the error for an id that is not there. */
  constructor(shared: Readonly<Record<string, Row>>, missing: string) {
    this.#shared = shared;
    this.#missing = missing;
  }

  find(id: string): Readonly<Row> | undefined {
    return this.#own.get(id) ?? (Object.hasOwn(this.#shared, id) ? this.#shared[id] : undefined);
  }

  get(id: string): Readonly<Row> {
    return this.find(id) ?? throwToolRefusal(this.#missing);
  }

  /** The shared records, as this run sees them. */
  all(): Readonly<Row>[] {
    return Object.keys(this.#shared).map((id) => this.get(id));
  }

  edit(id: string): Row {
    return this.#own.get(id) ?? this.insert(id, structuredClone(this.get(id)));
  }

  insert(id: string, row: Row): Row {
    this.#own.set(id, row);
    return row;
  }

  /** The ids whose records differ from those in `other`, a view of the same shared records. */
  differences(other: CopyOnWriteTable<Row>): string[] {
    const edited = new Set([...this.#own.keys(), ...other.#own.keys()]);
    return [...edited].filter((id) => !isDeepStrictEqual(this.find(id), other.find(id)));
  }
}

export function throwToolRefusal(message: string): never {
  throw new Error(message);
}
