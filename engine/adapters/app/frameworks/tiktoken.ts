/** LangChain downloads its tokenizer's tables, though the same are in `js-tiktoken`, which it depends on. */

import { createRequire } from "node:module";
import type { HttpRequest } from "../../../host/middleware.ts";
import type { PackageHook } from "./loaded-packages.ts";

const TABLE_URL_PATTERN = /^https:\/\/tiktoken\.pages\.dev\/js\/(\w+)\.json$/;

let langChainPath: string | undefined;

export const TIKTOKEN_HOOK: PackageHook = {
  name: "@langchain/core",
  entry: "dist/utils/tiktoken",
  install(_exports, path) {
    langChainPath = path;
  },
};

/** Gives nothing for any other request. */
export function tiktokenResponse({ url }: HttpRequest): Response | undefined {
  const encoding = TABLE_URL_PATTERN.exec(url.href)?.[1];
  if (!encoding || !langChainPath) return undefined;
  return Response.json(createRequire(langChainPath)(`js-tiktoken/ranks/${encoding}`));
}
