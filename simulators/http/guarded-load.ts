/**
 * `allowHosts` for code that belongs to no run: users' modules as they load, and their timers. It may reach the hosts
 * of the config and of any scenario that was loaded. Those are known only after the load, so until then a connection waits.
 */
import { errorMessageOf, InputError } from "../../engine/input/errors.ts";
import { realTimers } from "../../engine/world/real.ts";
import { type Address, allowHostsConfigLine, allowHostsEntryFor, isAddressAllowed } from "./allow-hosts.ts";
import { guardSocketsOutsideRuns } from "./intercept.ts";

/** A load that has been idle for this long, with a connection held, is taken to await it. */
const MAX_LOAD_IDLE_MS = 2000;
const IDLE_POLL_INTERVAL_MS = 100;

export interface GuardedLoadOptions<Loaded> {
  configHosts: readonly string[];
  load(): Promise<Loaded>;
  /** The `allowHosts` of the scenarios. */
  hostsOf(loaded: Loaded): readonly string[];
  /** While it gives true, whatever is for an allowed host waits for ever. An error would end the process, or be logged at each retry. */
  holdsAllowedHosts?(): boolean;
  /** Told of each host that is refused after the load. One that is refused during it fails the load. */
  onRefusal(message: string): void;
}

export async function loadWithNetworkGuard<Loaded>({
  configHosts,
  load,
  hostsOf,
  holdsAllowedHosts,
  onRefusal,
}: GuardedLoadOptions<Loaded>): Promise<Loaded> {
  let allowHosts = configHosts;
  let isLoading = true;
  const held: { address: Address; release(): void }[] = [];
  const reported = new Set<string>();
  let onStall = (): void => {};
  const stalled = new Promise<never>((_, reject) => {
    onStall = () => reject(new Error("Loading stalled, most likely on a top-level await of a connection."));
  });
  const watchForStall = (sinceIdleMs: number): void => {
    if (eventLoopIdleMs() - sinceIdleMs > MAX_LOAD_IDLE_MS) onStall();
    else if (isLoading) realTimers.setTimeout(watchForStall, IDLE_POLL_INTERVAL_MS, sinceIdleMs);
  };
  const describeRefusal = (addresses: Address[]): string => {
    const entries = [...new Set(addresses.map(allowHostsEntryFor))];
    return (
      `A connection to ${entries.join(" and ")} was refused. Code that belongs to no run made it, such as a module as it loads, or its timer. ` +
      `To let it through, put this line in offbook.config.json: ${allowHostsConfigLine([...configHosts, ...entries])}`
    );
  };
  guardSocketsOutsideRuns({
    undecided(address) {
      if (isAddressAllowed(allowHosts, address)) return holdsAllowedHosts?.() ? new Promise(() => {}) : undefined;
      if (!isLoading) return undefined;
      if (held.length === 0) watchForStall(eventLoopIdleMs());
      return new Promise((release) => held.push({ address, release }));
    },
    refusal(address) {
      if (isAddressAllowed(allowHosts, address)) return undefined;
      const message = describeRefusal([address]);
      if (!reported.has(message)) onRefusal(message);
      reported.add(message);
      return new Error(message);
    },
  });

  const loaded = await Promise.race([load(), stalled])
    .catch((error: unknown) => {
      if (held.length === 0) throw error;
      // A client may have timed out while its connection was held.
      throw new InputError(`${errorMessageOf(error)}\n${describeRefusal(held.map(({ address }) => address))}`);
    })
    .finally(() => {
      isLoading = false;
    });
  allowHosts = [...new Set([...configHosts, ...hostsOf(loaded)])];
  const refused = held.map(({ address }) => address).filter((address) => !isAddressAllowed(allowHosts, address));
  if (refused.length > 0) throw new InputError(describeRefusal(refused));
  for (const { release } of held) release();
  return loaded;
}

const eventLoopIdleMs = (): number => performance.eventLoopUtilization().idle;
