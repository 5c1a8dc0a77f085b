import { hash } from "node:crypto";
import { readFileSync } from "node:fs";

/** The same whether a checkout ends the file's lines with LF or CRLF. */
export const hashTextFile = (path: string): string =>
  hash("sha256", readFileSync(path, "utf8").replaceAll("\r\n", "\n"));
