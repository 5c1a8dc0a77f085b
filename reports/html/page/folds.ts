/** Keeps the open `<details>` of a view in the address, by their order in the page, so that none needs a name. */
import { readSetting, writeSettings } from "./route.ts";

/** Those inside a closed fold do not count, since they may not have been built. A menu is not worth keeping open. */
const reachableFolds = (view: Element): HTMLDetailsElement[] =>
  [...view.querySelectorAll<HTMLDetailsElement>("details:not(.menu)")].filter(
    (fold) => !fold.parentElement?.closest("details:not([open])"),
  );

export function writeOpenFolds(view: Element): void {
  const open = reachableFolds(view).flatMap((fold, index) => (fold.open ? index : []));
  writeSettings({ open: open.join(".") });
}

export function reopenFolds(view: Element): void {
  const open = readSetting("open")?.split(".").map(Number);
  if (!open) return;
  let folds = reachableFolds(view);
  for (let index = 0; index < folds.length; index++) {
    const fold = folds[index];
    if (!fold || fold.open === open.includes(index)) continue;
    fold.open = !fold.open;
    // The browser's own event comes later, and the folds in this one's body must be counted now.
    fold.dispatchEvent(new Event("toggle"));
    folds = reachableFolds(view);
  }
}
