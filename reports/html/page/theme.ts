import { readHashParam, writeHashParams } from "./route.ts";

const { dataset } = document.documentElement;
export const prefersDarkQuery = matchMedia("(prefers-color-scheme: dark)");

export function switchTheme(): void {
  const isDark = dataset.theme ? dataset.theme === "dark" : prefersDarkQuery.matches;
  dataset.theme = isDark ? "light" : "dark";
}

/** A theme that the reader chose goes with them to each address, even an earlier one. Otherwise the address decides. */
export function syncThemeWithAddress(): void {
  const theme = dataset.theme ?? readHashParam("theme");
  if (theme !== "light" && theme !== "dark") return;
  dataset.theme = theme;
  writeHashParams({ theme });
}

export const withoutTheme = (hash: string): string => hash.replace(/[#&]theme=\w+/, "").replace(/^[#&]/, "");
