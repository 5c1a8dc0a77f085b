import type { Faker } from "@faker-js/faker";

let fakerPromise: Promise<Faker> | undefined;

/** An instance apart from the shared one, which users' code may have seeded. Seed it before each use. */
export function loadPrivateFaker(): Promise<Faker> {
  fakerPromise ??= import("@faker-js/faker/locale/en").then(
    ({ faker }) => new (faker.constructor as typeof Faker)({ locale: faker.rawDefinitions }),
  );
  return fakerPromise;
}
