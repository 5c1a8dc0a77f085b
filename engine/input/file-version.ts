import { readdirSync, statSync } from "node:fs";

/**
 * Text that changes whenever the file is written, replaced, made or deleted, or a folder gains or loses an entry. It is empty
 * where there is neither. It has the inode's change time, since a copy can keep the modification time.
 */
export function fileVersionOf(path: string): string {
  try {
    const stats = statSync(path, { bigint: true });
    if (stats.isDirectory()) return `/${readdirSync(path).join("/")}`;
    return stats.isFile() ? `${stats.ino} ${stats.size} ${stats.mtimeNs} ${stats.ctimeNs}` : "";
  } catch {
    return "";
  }
}

export const isFolderVersion = (version: string): boolean => version.startsWith("/");
