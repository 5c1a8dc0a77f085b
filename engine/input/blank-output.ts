import { currentSecrets } from "./secrets.ts";

/** Blanks secrets in all that this process writes to `streams`, which includes what users' code prints. */
export function blankSecretsInOutput(streams: readonly NodeJS.WriteStream[]): void {
  for (const stream of streams) {
    const write = stream.write;
    stream.write = (chunk: string | Uint8Array, ...rest: unknown[]): boolean => {
      const text = chunk instanceof Uint8Array ? new TextDecoder().decode(chunk) : chunk;
      const blanked = currentSecrets().blank(text);
      return Reflect.apply(write, stream, [blanked === text ? chunk : blanked, ...rest]);
    };
  }
  // Node would print a fatal error straight to the file descriptor.
  process.on("uncaughtException", (error) => {
    if (process.listenerCount("uncaughtException") > 1) return;
    console.error(error);
    process.exit(1);
  });
}
