/** All of the page is built here, from elements and text nodes. No string is ever parsed as markup. */
import { printable } from "../../text.ts";

export type Child = Node | string | false | null | undefined | readonly Child[];

/** A string is the class. A key that begins with "--" sets a CSS variable. */
type Attributes = string | Record<string, string | number | undefined>;

export function el<Tag extends keyof HTMLElementTagNameMap>(
  tag: Tag,
  attributes: Attributes = {},
  ...children: Child[]
): HTMLElementTagNameMap[Tag] {
  return populate(document.createElement(tag), attributes, children);
}

export function svg(tag: string, attributes: Attributes = {}, ...children: Child[]): SVGElement {
  return populate(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
}

function populate<Made extends HTMLElement | SVGElement>(
  element: Made,
  attributes: Attributes,
  children: Child[],
): Made {
  for (const [name, value] of Object.entries(typeof attributes === "string" ? { class: attributes } : attributes)) {
    if (value === undefined) continue;
    if (name.startsWith("--")) element.style.setProperty(name, String(value));
    else element.setAttribute(name, printable(String(value)));
  }
  append(element, children);
  return element;
}

export function append(parent: Element, child: Child): void {
  if (typeof child === "string") parent.append(printable(child));
  else if (child instanceof Node) parent.append(child);
  else if (child) for (const each of child) append(parent, each);
}

export function replace(parent: Element, child: Child): void {
  parent.replaceChildren();
  append(parent, child);
}
