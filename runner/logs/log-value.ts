/** A value in a log together with its place, so that a reader can say where the log is unreadable. */
import { InputError } from "../../engine/input/errors.ts";
import { isTooDeep, NESTING_TOO_DEEP_MESSAGE } from "../../engine/input/nesting.ts";
import { type Json, jsonValueToText } from "../../engine/trace/json.ts";

export class UnreadableLogError extends InputError {
  /** Where the top-level JSON value that `path` starts from begins in the file's text. */
  readonly offset: number;

  constructor(problem: string, path: readonly PropertyKey[], offset: number) {
    super(path.length > 0 ? `At ${path.join(".")}: ${problem}` : problem, path);
    this.offset = offset;
  }
}

export class LogValue {
  readonly value: unknown;
  readonly #offset: number;
  readonly #path: readonly PropertyKey[];

  constructor(value: unknown, offset: number, path: readonly PropertyKey[] = []) {
    this.value = value;
    this.#offset = offset;
    this.#path = path;
  }

  get exists(): boolean {
    return this.value !== undefined && this.value !== null;
  }

  get isList(): boolean {
    return Array.isArray(this.value);
  }

  /** Empty unless it is a set of keys. */
  get fields(): Readonly<Record<string, unknown>> {
    return typeof this.value === "object" && this.exists && !this.isList ? Object(this.value) : {};
  }

  /** Unset unless it is text. */
  get text(): string | undefined {
    return typeof this.value === "string" ? this.value : undefined;
  }

  /** Unset unless it is a number, or one in quotes. */
  get number(): number | undefined {
    const number = typeof this.value === "number" ? this.value : Number(this.text || undefined);
    return Number.isFinite(number) ? number : undefined;
  }

  /** Text as it is, and anything else as JSON. */
  get asText(): string {
    return jsonValueToText((this.value ?? "") as Json);
  }

  /** The first of these fields that has a value. */
  get(...keys: [string, ...string[]]): LogValue {
    const { fields } = this;
    const key = keys.find((each) => fields[each] !== undefined && fields[each] !== null) ?? keys[0];
    return new LogValue(fields[key], this.#offset, [...this.#path, key]);
  }

  /** One value stands for a list of one, and no value for an empty list. */
  items(): LogValue[] {
    if (!Array.isArray(this.value)) return this.exists ? [this] : [];
    return this.value.map((item, index) => new LogValue(item, this.#offset, [...this.#path, index]));
  }

  /** Another value at the same place. */
  replacedBy(value: unknown): LogValue {
    return new LogValue(value, this.#offset, this.#path);
  }

  /** Tracing tools store JSON as text, some of them twice over. Any other text stays as it is. */
  decoded(): LogValue {
    if (!/^\s*["[{]/.test(this.text ?? "")) return this;
    let value: unknown;
    try {
      value = JSON.parse(this.text as string);
    } catch {
      return this;
    }
    return isTooDeep(value) ? this.refuse(NESTING_TOO_DEEP_MESSAGE) : this.replacedBy(value).decoded();
  }

  refuse(problem: string): never {
    throw new UnreadableLogError(problem, this.#path, this.#offset);
  }

  /** Refuses it as not being `expected`, and says what it is. */
  refuseAsUnknown(expected: string): never {
    const keys = Object.keys(this.fields).slice(0, 12).join(", ");
    const type = this.get("type").text;
    const kind = this.isList ? "a list" : this.exists ? `a value of the type ${typeof this.value}` : "nothing";
    const found = keys ? `an object ${type ? `of the type "${type}" ` : ""}with the keys ${keys}` : kind;
    return this.refuse(`Expected ${expected}, but found ${found}.`);
  }

  /** Gives the value to one of the providers' codecs, whose errors then name this place. */
  readWith<Result>(codec: (value: unknown) => Result): Result {
    try {
      return codec(this.value);
    } catch (error) {
      throw error instanceof InputError ? this.refuse(error.message) : error;
    }
  }
}
