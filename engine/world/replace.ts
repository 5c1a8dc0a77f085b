import { currentWorld, type World } from "./world.ts";

type AnyFunction = (...args: unknown[]) => unknown;

/** Swaps a function for one that `make` builds from it, keeping the properties that it carried. */
export function replaceFunction(owner: object, name: string, make: (original: AnyFunction) => AnyFunction): void {
  const original = Reflect.get(owner, name) as AnyFunction;
  const { prototype: _, ...properties } = Object.getOwnPropertyDescriptors(original);
  const value = Object.defineProperties(make(original), properties);
  Object.defineProperty(owner, name, { value, writable: true, configurable: true });
}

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

/** Its listener is told whenever code uses what each world has its own of: a virtualised global, or a run's network. */
export const virtualisedGlobalUseObserver: { listener?(): void } = {};

/** Inside a world, `owner[name]` is `virtual`. Everywhere else it is what it was. */
export function virtualiseFunction<Args extends unknown[]>(
  owner: object,
  name: string,
  virtual: (world: World, ...args: Args) => unknown,
): void {
  replaceFunction(owner, name, (original) => (...args) => {
    virtualisedGlobalUseObserver.listener?.();
    const world = currentWorld();
    return world ? virtual(world, ...(args as Args)) : original.apply(owner, args);
  });
}
