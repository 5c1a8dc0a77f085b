/**
 * Attaches a value to an object of a run, unseen. V8's minor collections keep all the values of a `WeakMap`, so one
 * there that refers to its run would move that whole run to the old generation.
 */
export interface PrivateField<Owner extends object, Value> {
  get(owner: Owner): Value | undefined;
  set(owner: Owner, value: Value): void;
}

/** A subclass defines its private fields on whatever this returns. */
class ReturnsArgument {
  constructor(owner: object) {
    // biome-ignore lint/correctness/noConstructorReturn: it is the only way to give an existing object a private field.
    return owner;
  }
}

export function createPrivateField<Owner extends object, Value>(): PrivateField<Owner, Value> {
  class Field extends ReturnsArgument {
    #value: Value | undefined;

    static get(owner: Owner): Value | undefined {
      return #value in owner ? owner.#value : undefined;
    }

    static set(owner: Owner, value: Value): void {
      (#value in owner ? owner : new Field(owner)).#value = value;
    }
  }
  return Field;
}
