/** What is on show lives in the address, so that any view can be linked to. */
export interface Route {
  run?: number;
  /** A second run, to lay beside the first. */
  beside?: number;
  filter?: string;
  only?: "failing";
}

export function currentRoute(): Route {
  const query = new URLSearchParams(location.hash.slice(1));
  return {
    run: Number(query.get("run")) || undefined,
    beside: Number(query.get("beside")) || undefined,
    filter: query.get("filter") ?? undefined,
    only: query.get("only") === "failing" ? "failing" : undefined,
  };
}

export function hrefForRoute(route: Route): string {
  const given = Object.entries(route).filter(([, value]) => value);
  return `#${new URLSearchParams(given.map(([key, value]) => [key, String(value)]))}`;
}
