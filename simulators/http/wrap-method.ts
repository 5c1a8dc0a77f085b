import { replaceFunction } from "../../engine/world/replace.ts";

/** Has `wrapper` called in place of `owner[name]`. `proceed` makes the original call, now or later. */
export function wrapMethod<Self>(
  owner: object,
  name: string,
  wrapper: (self: Self, args: unknown[], proceed: () => unknown) => unknown,
): void {
  replaceFunction(
    owner,
    name,
    (original) =>
      function (this: Self, ...args) {
        return wrapper(this, args, () => original.apply(this, args));
      },
  );
}
