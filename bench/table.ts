/** Formats numbers, and prints Markdown tables to standard output. */

export function printRow(...cells: string[]): void {
  console.log(`| ${cells.join(" | ")} |`);
}

export function printHeader(...cells: string[]): void {
  console.log();
  printRow(...cells);
  printRow(...cells.map(() => "---"));
}

/** Formats each of `proportions`, from 0 to 1, as a percentage with one decimal place. */
export function formatPercentages(proportions: readonly number[]): string[] {
  return proportions.map((proportion) => `${(100 * proportion).toFixed(1)}%`);
}

/** Formats `value` with at least three significant figures and no exponent. */
export function formatNumber(value: number): string {
  return value >= 100 ? value.toFixed(0) : value.toPrecision(3);
}

/** Formats `numerator / denominator`, or returns a dash if the ratio is not finite and positive. */
export function formatRatio(numerator: number, denominator: number): string {
  const ratio = numerator / denominator;
  return Number.isFinite(ratio) && ratio > 0 ? formatNumber(ratio) : "—";
}
