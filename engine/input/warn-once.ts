const printedWarnings = new Set<string>();

/** Prints `message` on stderr, once in each process, without control characters. */
export function warnOnce(message: string): void {
  if (printedWarnings.has(message)) return;
  printedWarnings.add(message);
  process.stderr.write(`Warning: ${message.replace(/\p{Cc}/gu, " ")}\n`);
}
