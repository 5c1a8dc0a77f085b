import { statSync } from "node:fs";

/** Text that changes whenever the file is written, replaced, made or deleted. It is empty where there is no file. */
export function fileVersionOf(path: string): string {
  try {
    const stats = statSync(path, { bigint: true });
    return stats.isFile() ? `${stats.ino} ${stats.size} ${stats.mtimeNs}` : "";
  } catch {
    return "";
  }
}
