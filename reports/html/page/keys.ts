import { type DomChild, el } from "./dom.ts";

const SHORTCUT_DESCRIPTIONS = {
  "/": "filter",
  "j k": "down, up",
  Enter: "open",
  "n p": "next, previous run",
  Esc: "overview",
  t: "theme",
};

export const shortcutHints = (): DomChild =>
  Object.entries(SHORTCUT_DESCRIPTIONS).map(([keys, does]) =>
    el(
      "span",
      {},
      keys.split(" ").map((key) => el("kbd", {}, key)),
      does,
    ),
  );

export function listenForShortcuts(actions: { back(): void; switchTheme(): void }): void {
  const find = (selector: string): HTMLElement | null => document.querySelector(selector);
  const keys: Record<string, () => void> = {
    "/": () => find("input[type=search]")?.focus(),
    j: () => moveFocus(1),
    k: () => moveFocus(-1),
    n: () => find("a[rel=next]")?.click(),
    p: () => find("a[rel=prev]")?.click(),
    t: actions.switchTheme,
    Escape: actions.back,
  };
  addEventListener("keydown", (event) => {
    const { key, target, ctrlKey, metaKey, altKey } = event;
    if (ctrlKey || metaKey || altKey) return;
    if (target instanceof HTMLElement && target.matches("input[type=search], select")) {
      if (key === "Enter" || key === "Escape") target.blur();
    } else if (keys[key]) {
      event.preventDefault();
      keys[key]();
    }
  });
}

/** Steps between the elements that are marked `data-stop`. */
function moveFocus(by: 1 | -1): void {
  const stops = [...document.querySelectorAll<HTMLElement>("[data-stop]")].filter((stop) => stop.checkVisibility());
  const at = stops.indexOf(document.activeElement as HTMLElement);
  stops[at < 0 ? 0 : at + by]?.focus();
}
