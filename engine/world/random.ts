/** A stream of numbers in [0, 1), like `Math.random`. */
export type Random = () => number;

/** The same key always gives the same stream. The generator is Doty-Humphrey's SFC32. */
export function randomStream(key: string): Random {
  let a = 0x9e3779b9;
  let b = 0x243f6a88;
  let c = 0xb7e15162;
  let counter = 1;
  const next = (): number => {
    const sum = (a + b + counter++) | 0;
    a = b ^ (b >>> 9);
    b = (c + (c << 3)) | 0;
    c = (((c << 21) | (c >>> 11)) + sum) | 0;
    return (sum >>> 0) / 2 ** 32;
  };
  for (let index = 0; index < key.length; index++) {
    c ^= Math.imul(key.charCodeAt(index), 0x85ebca6b);
    next();
  }
  // Keys that differ only in their last character must not start alike.
  for (let round = 0; round < 16; round++) next();
  return next;
}

type Uuid = `${string}-${string}-${string}-${string}-${string}`;

/** A version 4 UUID whose bits come from `random`. */
export function randomUuid(random: Random): Uuid {
  const hex = (digits: number): string =>
    Math.floor(random() * 16 ** digits)
      .toString(16)
      .padStart(digits, "0");
  const variant = (8 + Math.floor(random() * 4)).toString(16);
  return `${hex(8)}-${hex(4)}-4${hex(3)}-${variant}${hex(3)}-${hex(6)}${hex(6)}`;
}

/** A version 7 UUID: `dateMs`, then bits from `random`. */
export function randomUuidV7(random: Random, dateMs: number): string {
  const time = BigInt.asUintN(48, BigInt(Math.floor(dateMs)))
    .toString(16)
    .padStart(12, "0");
  return `${time.slice(0, 8)}-${time.slice(8)}-7${randomUuid(random).slice(15)}`;
}
