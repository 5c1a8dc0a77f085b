/**
 * Gives each of `wanted` its own item of `offered` that it fits, for as many as can have one (Kuhn's algorithm), and
 * returns those that are left without.
 */
export function unpairedAfterMatching<Wanted, Offered>(
  wanted: readonly Wanted[],
  offered: readonly Offered[],
  fits: (wanted: Wanted, offered: Offered) => boolean,
): Wanted[] {
  const owners = new Map<number, Wanted>();
  const free = new Set(offered.keys());
  const place = (item: Wanted, tried: Set<number>): boolean => {
    for (const at of free) {
      if (!fits(item, offered[at] as Offered)) continue;
      owners.set(at, item);
      return free.delete(at);
    }
    for (const [at, owner] of owners) {
      if (tried.has(at) || !fits(item, offered[at] as Offered) || !place(owner, tried.add(at))) continue;
      owners.set(at, item);
      return true;
    }
    return false;
  };
  return wanted.filter((item) => !place(item, new Set()));
}
