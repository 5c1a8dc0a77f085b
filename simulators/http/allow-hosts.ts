/** What an entry of `allowHosts` matches: a host with any port, a host and a port, an origin, or a Unix socket's path. */

/** Where a connection goes. Node does not keep the path of a Unix socket, so that of an old one is null. */
export type Address = { host: string; port: number } | { path: string | null };

const DEFAULT_PORTS: Readonly<Record<string, number>> = { "http:": 80, "https:": 443, "ws:": 80, "wss:": 443 };

export const addressFromUrl = ({ hostname, port, protocol }: URL): Address => ({
  host: hostname.replace(/^\[|\]$/g, ""),
  port: Number(port || DEFAULT_PORTS[protocol]),
});

/** The entry that allows `address` and nothing else. */
export function allowHostsEntryFor(address: Address): string {
  if ("path" in address) return address.path ?? "/path/of/the/unix/socket";
  const host = address.host.toLowerCase();
  return `${host.includes(":") ? `[${host}]` : host}:${address.port}`;
}

/** `protocol` is that of an HTTP request, which an origin must match too. A socket has none. */
export function isAddressAllowed(entries: readonly string[], address: Address, protocol?: string): boolean {
  if ("path" in address)
    return entries.some((entry) => (address.path === null ? entry[0] === "/" : entry === address.path));
  const exact = allowHostsEntryFor(address);
  const names = [exact, exact.replace(/:\d+$/, ""), address.host.toLowerCase()];
  return entries.some((entry) => {
    if (!entry.includes("://") || !URL.canParse(entry)) return names.includes(entry.toLowerCase().replace(/\/$/, ""));
    const url = new URL(entry);
    return (
      url.pathname.length <= 1 &&
      (protocol ?? url.protocol) === url.protocol &&
      allowHostsEntryFor(addressFromUrl(url)) === exact
    );
  });
}

/** The line for offbook.config.json. */
export const allowHostsConfigLine = (entries: readonly string[]): string => `"allowHosts": ${JSON.stringify(entries)}`;

/** Lets a run that is done more than once reach its allowed hosts each time. */
export const REPEAT_SIDE_EFFECTS_FLAG = "--repeat-side-effects";
