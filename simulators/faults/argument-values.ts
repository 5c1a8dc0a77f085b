/** Values for a tool's arguments: those that the run has shown, and then made-up ones. */
import type { Faker } from "@faker-js/faker";
import type { Json } from "../../engine/trace/json.ts";
import type { Run } from "../../engine/trace/views.ts";
import type { FieldValueProposer } from "./schema-values.ts";

const MAX_VALUES_PER_NAME = 2;
const MAX_TRACE_VALUES_SCANNED = 2000;
/** A word with a digit in it, such as "A1001". */
const IDENTIFIER_PATTERN = /[\w-]*\d[\w-]*/g;
const IDENTIFIER_NAME_PATTERN = /(id|code|number|ref|reference|pin|sku)s?$/;
const LAST_DIGITS_NAME_PATTERN = /last(4|four)/;

const FAKERS_BY_NAME: readonly [RegExp, (faker: Faker) => string][] = [
  [/mail/, (faker) => faker.internet.exampleEmail().toLowerCase()],
  [/phone/, (faker) => `${faker.number.int({ min: 201, max: 989 })}55501${faker.string.numeric(2)}`],
  // The test number of payment providers, which passes the Luhn check.
  [/card(number|num|no)?$/, () => "4242424242424242"],
  [LAST_DIGITS_NAME_PATTERN, () => "4242"],
  [
    /checkout|(end|return|to)(date|day)/,
    (faker) => faker.date.soon({ days: 3, refDate: "2025-01-20" }).toISOString().slice(0, 10),
  ],
  [/date|day|checkin/, (faker) => faker.date.soon({ days: 10, refDate: "2025-01-08" }).toISOString().slice(0, 10)],
  [/time/, (faker) => `${faker.number.int({ min: 10, max: 20 })}:00`],
  [/name/, (faker) => faker.person.fullName()],
  [/address|street/, (faker) => faker.location.streetAddress()],
  [/city|location|place/, (faker) => faker.location.city()],
  [IDENTIFIER_NAME_PATTERN, (faker) => faker.string.numeric({ length: 6, allowLeadingZeros: false })],
];

const madeUpValuesByField = new Map<string, string[]>();

const fakerEntryOf = (name: string): (typeof FAKERS_BY_NAME)[number] | undefined =>
  FAKERS_BY_NAME.find(([names]) => names.test(name));

const normalizeFieldName = (name: string): string => name.toLowerCase().replace(/[^a-z0-9]/g, "");

export function argumentValueSource(
  { toolCalls, messages }: Pick<Run<unknown>, "toolCalls" | "messages">,
  faker: Faker,
): FieldValueProposer {
  const byName = new Map<string, Set<Json>>();
  const texts = messages.flatMap(({ role, text }) => (role === "user" ? [text] : []));
  let read = 0;
  const note = (value: Json | undefined, name: string): void => {
    if (value === null || value === undefined || ++read > MAX_TRACE_VALUES_SCANNED) return;
    if (typeof value === "object") {
      for (const [key, inner] of Object.entries(value))
        note(inner, Array.isArray(value) ? name : normalizeFieldName(key));
    } else if (name === "") texts.push(`${value}`);
    else byName.set(name, (byName.get(name) ?? new Set<Json>()).add(value));
  };
  for (const { input, output } of toolCalls.toReversed()) for (const value of [output, input]) note(value, "");
  const identifiers = texts.flatMap((text) => text.match(IDENTIFIER_PATTERN) ?? []).reverse();

  return ({ name: given, pattern }) => {
    const name = normalizeFieldName(given);
    // An `orderId` takes the `id` of a result too.
    const named = [...byName].flatMap(([key, values]) => (key === name || name.endsWith(key) ? [...values] : []));
    const lastDigits = LAST_DIGITS_NAME_PATTERN.test(name) ? [...byName.values()].flatMap(lastFourDigitsOfCards) : [];
    // A card's or a phone's number has a form of its own, which no other identifier has.
    const isIdentifier = fakerEntryOf(name)?.[0] === IDENTIFIER_NAME_PATTERN;
    const seen = new Set([...named, ...lastDigits, ...(isIdentifier || pattern ? identifiers : [])]);
    return [...[...seen].slice(0, MAX_VALUES_PER_NAME), ...cachedMadeUpValues(faker, name, pattern)];
  };
}

const lastFourDigitsOfCards = (values: Set<Json>): string[] =>
  [...values].flatMap((value) => /^\d{9,15}(\d{4})$/.exec(`${value}`.replace(/[ -]/g, ""))?.[1] ?? []);

/** Seeding faker is slow. */
function cachedMadeUpValues(faker: Faker, name: string, pattern: string | undefined): string[] {
  const key = JSON.stringify([name, pattern]);
  if (!madeUpValuesByField.has(key)) madeUpValuesByField.set(key, madeUpValues(faker, name, pattern));
  return madeUpValuesByField.get(key) as string[];
}

/** They depend on the field alone, so that a finding has the same arguments under any seed. */
function madeUpValues(faker: Faker, name: string, pattern: string | undefined): string[] {
  faker.seed([...name].map((letter) => letter.charCodeAt(0)));
  const make = fakerEntryOf(name)?.[1];
  const value = make ? make(faker) : faker.word.noun();
  if (pattern === undefined) return [value];
  try {
    return [value, faker.helpers.fromRegExp(pattern.replace(/^\^|\$$/g, "").replaceAll("\\d", "[0-9]"))];
  } catch {
    return [value];
  }
}
