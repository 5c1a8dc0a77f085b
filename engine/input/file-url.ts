import { fileURLToPath } from "node:url";

/** V8 names an ES module by its URL, and a CommonJS one by its path. */
export const fileUrlToPathIfUrl = (url: string): string => (url.startsWith("file:///") ? fileURLToPath(url) : url);
