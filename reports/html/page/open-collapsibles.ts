/** Keeps the open `<details>` of a view in the address, by their order in the page, so that none needs a name. */
import { readHashParam, writeHashParams } from "./route.ts";

/** Those inside a closed collapsible do not count, since they may not have been built. A menu is not worth keeping open. */
const reachableCollapsibles = (view: Element): HTMLDetailsElement[] =>
  [...view.querySelectorAll<HTMLDetailsElement>("details:not(.menu)")].filter(
    (collapsible) => !collapsible.parentElement?.closest("details:not([open])"),
  );

export function saveOpenCollapsiblesToUrl(view: Element): void {
  const open = reachableCollapsibles(view).flatMap((collapsible, index) => (collapsible.open ? index : []));
  writeHashParams({ open: open.join(".") });
}

export function reopenCollapsibles(view: Element): void {
  const open = readHashParam("open")?.split(".").map(Number);
  if (!open) return;
  let collapsibles = reachableCollapsibles(view);
  for (let index = 0; index < collapsibles.length; index++) {
    const collapsible = collapsibles[index];
    if (!collapsible || collapsible.open === open.includes(index)) continue;
    collapsible.open = !collapsible.open;
    // The browser's own event comes later, and the collapsibles in this one's body must be counted now.
    collapsible.dispatchEvent(new Event("toggle"));
    collapsibles = reachableCollapsibles(view);
  }
}
