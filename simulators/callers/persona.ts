/** Who a simulated caller is, and how they talk. */
import { z } from "zod";
import type { Scope } from "../../engine/host/scope.ts";
import { runOutsideWorld } from "../../engine/world/world.ts";
import { loadPrivateFaker } from "../private-faker.ts";
import type { CallerBrief } from "../tapes/simulator-keys.ts";

const PERSONA_STYLE_PROMPTS = {
  plain: "You are polite and to the point.",
  terse: "You are terse. Use as few words as you can, and give only what you are asked for.",
  rambling: "You ramble. Bury what matters among asides about your day, but do say it.",
  impatient: "You are impatient. You are in a hurry, and you say so when things are slow or repeated.",
  "changes their mind":
    "You change your mind. Once, ask for something a little different from your goal, then take it back before you confirm anything.",
};

type PersonaStyle = keyof typeof PERSONA_STYLE_PROMPTS;

const nonEmptyTextSchema = z.string().trim().min(1);
const personaFieldsSchema = z.strictObject({
  /** One of the built-in styles, or a description. */
  style: nonEmptyTextSchema.optional(),
  name: nonEmptyTextSchema.optional(),
  email: nonEmptyTextSchema.optional(),
  phone: nonEmptyTextSchema.optional(),
  address: nonEmptyTextSchema.optional(),
});

/** A built-in style, the parts that are not to be drawn, or a whole description, to which nothing is added. */
export const personaSchema = z.union([nonEmptyTextSchema, personaFieldsSchema]);
export type PersonaOptions = PersonaStyle | (string & {}) | z.input<typeof personaFieldsSchema>;

export interface Persona {
  traits: CallerBrief["persona"];
  /** Set for a caller who cuts in. */
  patienceMs?: number;
}

const isBuiltInStyle = (text: string): text is PersonaStyle => Object.hasOwn(PERSONA_STYLE_PROMPTS, text);

export async function generatePersona(given: z.output<typeof personaSchema> = {}, scope: Scope): Promise<Persona> {
  if (typeof given === "string" && !isBuiltInStyle(given)) return { traits: { description: given } };
  const random = scope.random("persona");
  // Every field is drawn, so that setting one does not change the others.
  const [seed, styleDraw, patienceDraw] = [random(), random(), random()];
  const styles = Object.keys(PERSONA_STYLE_PROMPTS);
  const fixed = typeof given === "string" ? { style: given } : given;
  const { style = styles[Math.floor(styleDraw * styles.length)] as PersonaStyle } = fixed;

  const faker = await scope.clock.io(() => runOutsideWorld(loadPrivateFaker));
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
  return {
    traits: { style, name, email, phone, address },
    patienceMs: style === "impatient" ? Math.round(6000 + patienceDraw * 6000) : undefined,
  };
}

export function describePersona(traits: Persona["traits"]): string {
  if ("description" in traits) return traits.description;
  const { style, name, email, phone, address } = traits;
  const identity = `Where your goal and facts give no others, these are your details. Name: ${name}. Email: ${email}. Phone: ${phone}. Address: ${address}.`;
  return `${isBuiltInStyle(style) ? PERSONA_STYLE_PROMPTS[style] : style}\n${identity}`;
}
