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

type Settings = Record<string, string | number | undefined>;

const currentQuery = (): URLSearchParams => new URLSearchParams(location.hash.slice(1));

export const readSetting = (name: string): string | undefined => currentQuery().get(name) ?? undefined;

export function readNumberSetting(name: string): number | undefined {
  const value = Number.parseFloat(readSetting(name) ?? "");
  return Number.isFinite(value) && value >= 0 ? value : undefined;
}

/** Changes the address in place, and draws nothing. Browsers limit how often, so it is not for each hover or scroll. */
export function writeSettings(changes: Settings): void {
  const href = hrefOf({ ...Object.fromEntries(currentQuery()), ...changes });
  if (href !== (location.hash || "#")) history.replaceState(history.state, "", href);
}

export function currentRoute(): Route {
  return {
    run: readNumberSetting("run") || undefined,
    beside: readNumberSetting("beside") || undefined,
    runs: readSetting("runs"),
    filter: readSetting("filter"),
    only: readSetting("only") === "failing" ? "failing" : undefined,
  };
}

export const isOverview = ({ run, runs }: Route): boolean => run === undefined && runs === undefined;

export const hrefForRoute = (route: Route, settings: Settings = {}): string => hrefOf({ ...route, ...settings });

function hrefOf(settings: Settings): string {
  const given = Object.entries(settings).filter(([, value]) => value !== undefined && value !== "");
  return `#${new URLSearchParams(given.map(([key, value]) => [key, String(value)]))}`;
}
