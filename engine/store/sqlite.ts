import { createRequire } from "node:module";
import type Database from "better-sqlite3";

const require = createRequire(import.meta.url);

/** Loaded at its first use, since most workers never open a database. */
export const sqlite = (): typeof Database => require("better-sqlite3");
