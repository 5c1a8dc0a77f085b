import { owningWorld } from "../../engine/world/world.ts";

/** Drops what runs print until it is disposed of. A search would repeat each line thousands of times. */
export function muteOutputOfRuns(): Disposable {
  const originals = [process.stdout, process.stderr].map((stream) => ({ stream, write: stream.write }));
  for (const { stream, write } of originals) {
    stream.write = (...args: unknown[]): boolean => {
      if (!owningWorld()) return Reflect.apply(write, stream, args);
      const onWritten = args.at(-1);
      if (typeof onWritten === "function") process.nextTick(onWritten);
      return true;
    };
  }
  return {
    [Symbol.dispose]() {
      for (const { stream, write } of originals) stream.write = write;
    },
  };
}
