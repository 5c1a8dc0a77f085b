/** The address holds the whole view: its route says which view it is, and its settings how the reader has left it. */
export interface Route {
  run?: number;
  /** A second run, to lay beside the first. */
  beside?: number;
  /** Lists runs, of this verdict. The rest of a `RunQuery` is in the settings. */
  runs?: string;
  filter?: string;
  only?: "failing";
}

type UrlHashParams = Record<string, string | number | undefined>;

const currentHashParams = (): URLSearchParams => new URLSearchParams(location.hash.slice(1));

export const readHashParam = (name: string): string | undefined => currentHashParams().get(name) ?? undefined;

export function readNumberHashParam(name: string): number | undefined {
  const value = Number.parseFloat(readHashParam(name) ?? "");
  return Number.isFinite(value) && value >= 0 ? value : undefined;
}

/** Changes the address in place, and draws nothing. Browsers limit how often, so it is not for each hover or scroll. */
export function writeHashParams(changes: UrlHashParams): void {
  const href = hrefForHashParams({ ...Object.fromEntries(currentHashParams()), ...changes });
  if (href !== (location.hash || "#")) history.replaceState(history.state, "", href);
}

export function currentRoute(): Route {
  return {
    run: readNumberHashParam("run") || undefined,
    beside: readNumberHashParam("beside") || undefined,
    runs: readHashParam("runs"),
    filter: readHashParam("filter"),
    only: readHashParam("only") === "failing" ? "failing" : undefined,
  };
}

export const isOverview = ({ run, runs }: Route): boolean => run === undefined && runs === undefined;

export const hrefForRoute = (route: Route, settings: UrlHashParams = {}): string =>
  hrefForHashParams({ ...route, ...settings });

function hrefForHashParams(settings: UrlHashParams): string {
  const given = Object.entries(settings).filter(([, value]) => value !== undefined && value !== "");
  return `#${new URLSearchParams(given.map(([key, value]) => [key, String(value)]))}`;
}
