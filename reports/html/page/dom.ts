/** All of the page is built here, from elements and text nodes. No string is ever parsed as markup. */
import { escapeControlChars } from "../../text.ts";
import { splitByDirection } from "./text-direction.ts";

export type DomChild = Node | string | false | null | undefined | readonly DomChild[];

/** A string is the class. A key that begins with "--" sets a CSS variable. */
type Attributes = string | Record<string, string | number | undefined>;

export function el<Tag extends keyof HTMLElementTagNameMap>(
  tag: Tag,
  attributes: Attributes = {},
  ...children: DomChild[]
): HTMLElementTagNameMap[Tag] {
  return setAttributesAndChildren(document.createElement(tag), attributes, children);
}

export function svgElement(tag: string, attributes: Attributes = {}, ...children: DomChild[]): SVGElement {
  return setAttributesAndChildren(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
}

function setAttributesAndChildren<Made extends HTMLElement | SVGElement>(
  element: Made,
  attributes: Attributes,
  children: DomChild[],
): Made {
  for (const [name, value] of Object.entries(typeof attributes === "string" ? { class: attributes } : attributes)) {
    if (value === undefined) continue;
    if (name.startsWith("--")) element.style.setProperty(name, String(value));
    else element.setAttribute(name, escapeControlChars(String(value)));
  }
  appendContent(element, children);
  return element;
}

export function appendContent(parent: Element, child: DomChild): void {
  if (typeof child === "string") appendText(parent, escapeControlChars(child));
  else if (child instanceof Node) parent.append(child);
  else if (child) for (const each of child) appendContent(parent, each);
}

function appendText(parent: Element, whole: string): void {
  for (const { text, rightToLeft } of parent instanceof HTMLElement ? splitByDirection(whole) : [{ text: whole }]) {
    const isolated = rightToLeft && Object.assign(el("bdi", { class: rightToLeft, dir: "rtl" }), { textContent: text });
    parent.append(isolated ?? text);
  }
}

export function replaceContent(parent: Element, child: DomChild): void {
  parent.replaceChildren();
  appendContent(parent, child);
}
