import { stripVTControlCharacters } from "node:util";

const visibleWidth = (cell: string): number => stripVTControlCharacters(cell).length;

/** Lines rows of cells up in columns. The cells may be painted. */
export function formatTable(rows: readonly (readonly string[])[]): string[] {
  const widths: number[] = [];
  for (const row of rows) {
    for (const [column, cell] of row.entries()) widths[column] = Math.max(widths[column] ?? 0, visibleWidth(cell));
  }
  const pad = (cell: string, column: number): string =>
    cell + " ".repeat((widths[column] as number) - visibleWidth(cell));
  return rows.map((row) => row.map(pad).join("  ").trimEnd());
}
