/** Who a simulated caller is, and how they talk. */
import type { Faker } from "@faker-js/faker";
import { z } from "zod";
import type { Scope } from "../../engine/host/scope.ts";
import { outside } from "../../engine/world/world.ts";

const STYLES = {
  plain: "You are polite and to the point.",
  terse: "You are terse. Use as few words as you can, and give only what you are asked for.",
  rambling: "You ramble. Bury what matters among asides about your day, but do say it.",
  impatient: "You are impatient. You are in a hurry, and you say so when things are slow or repeated.",
  "changes their mind":
    "You change your mind. Once, ask for something a little different from your goal, then take it back before you confirm anything.",
};

type Style = keyof typeof STYLES;

const words = z.string().trim().min(1);
const fields = z.strictObject({
  /** One of the built-in styles, or a description. */
  style: words.optional(),
  name: words.optional(),
  email: words.optional(),
  phone: words.optional(),
  address: words.optional(),
});

/** A built-in style, the parts that are not to be drawn, or a whole description, to which nothing is added. */
export const personaSchema = z.union([words, fields]);
export type PersonaOptions = Style | (string & {}) | z.input<typeof fields>;

export interface Persona {
  description: string;
  /** Set for a caller who cuts in. */
  patienceMs?: number;
}

const isStyle = (text: string): text is Style => Object.hasOwn(STYLES, text);

export async function drawPersona(given: z.output<typeof personaSchema> = {}, scope: Scope): Promise<Persona> {
  if (typeof given === "string" && !isStyle(given)) return { description: given };
  const random = scope.random("persona");
  // Every field is drawn, so that setting one does not change the others.
  const [seed, styleDraw, patienceDraw] = [random(), random(), random()];
  const styles = Object.keys(STYLES);
  const fixed = typeof given === "string" ? { style: given } : given;
  const { style = styles[Math.floor(styleDraw * styles.length)] as Style } = fixed;

  const faker = await scope.clock.io(() => outside(ownFaker));
  faker.seed(Math.floor(seed * 2 ** 32));
  const drawn = `${faker.person.firstName()} ${faker.person.lastName()}`;
  const { name = drawn } = fixed;
  const [firstName, lastName] = name.split(" ");
  // Both the numbers and the domains are reserved for fiction, so an agent that uses them reaches nobody.
  const {
    address = `${faker.location.streetAddress()}, ${faker.location.city()} ${faker.location.zipCode("#####")}`,
    phone = `${faker.number.int({ min: 201, max: 989 })}-555-01${faker.string.numeric(2)}`,
    email = faker.internet.exampleEmail({ firstName, lastName }).toLowerCase(),
  } = fixed;
  const identity = `Where your goal and facts give no others, these are your details. Name: ${name}. Email: ${email}. Phone: ${phone}. Address: ${address}.`;
  return {
    description: `${isStyle(style) ? STYLES[style] : style}\n${identity}`,
    patienceMs: style === "impatient" ? Math.round(6000 + patienceDraw * 6000) : undefined,
  };
}

let loading: Promise<Faker> | undefined;

/** An instance apart from the shared one, which users' code may have seeded. */
function ownFaker(): Promise<Faker> {
  loading ??= import("@faker-js/faker/locale/en").then(
    ({ faker }) => new (faker.constructor as typeof Faker)({ locale: faker.rawDefinitions }),
  );
  return loading;
}
