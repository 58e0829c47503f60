import { expect, test } from "vitest";
import { parseRows } from "../../src/input/table-files.ts";
import { readProfileTable, writeProfiles } from "../../src/io/model/profile-files.ts";
import { TEXT_VARIANTS } from "./support.ts";

const readProfiles = async (text: string) => readProfileTable(await parseRows(text, "own.tsv"), "own.tsv");

const LETTERS = "ARNDCQEGHILKMFPSTWYV".split("");
const THREE_LETTER_CODES =
  "Ala Arg Asn Asp Cys Gln Glu Gly His Ile Leu Lys Met Phe Pro Ser Thr Trp Tyr Val".split(" ");
const profiles = [3, 7].map((step) => LETTERS.map((_, i) => ((i * step) % 20) / 4));
const shares = [0.25, 0.75];

type Rows = (string | number)[][];
const ROWS: Rows = [["weight", ...LETTERS], ...profiles.map((profile, i) => [shares[i], ...profile])];
const joinRows = (rows: Rows, separator = "\t") => rows.map((row) => `${row.join(separator)}\n`).join("");
const withColumn = (...cells: Rows[0]): Rows => ROWS.map((row, i) => [cells[i], ...row]);
const withCell = (row: number, column: number, cell: string) =>
  joinRows(ROWS.with(row, ROWS[row].with(column, cell)));

test.each(
  Object.entries({
    ...Object.fromEntries(
      Object.entries(TEXT_VARIANTS).map(([name, applyVariant]) => [name, applyVariant(joinRows(ROWS))]),
    ),
    "the output of writeProfiles": writeProfiles({ profiles, shares }),
    "columns in another order": joinRows(
      ROWS.map((row) => row.toReversed()),
      ",",
    ),
    "three-letter names": joinRows(ROWS.with(0, ["Class weight", ...THREE_LETTER_CODES])),
    "a title, and names in quotes": `My profiles\n\n${joinRows(withColumn("class", '"a, b"', "W"), ",")}`,
    "decimal commas": joinRows(ROWS, ";").replaceAll(".", ","),
    "columns aligned with spaces": joinRows(
      ROWS.map((row) => row.map((cell) => String(cell).padStart(8))),
      "",
    ),
    "R's row names": joinRows(withColumn("", '"1"', '"2"'), " ").trimStart(),
    "pandas's index": joinRows(withColumn("", 0, 1), ","),
    "a repeated header": joinRows([ROWS[0], ROWS[1], ROWS[0], ROWS[2]]),
  }),
)("profiles are read with %s", async (_, text) => {
  expect(await readProfiles(text)).toEqual({ profiles, shares });
});

test("W is an amino acid, and weights are optional", async () => {
  expect(await readProfiles(joinRows(ROWS.map((row) => row.slice(1))))).toEqual({ profiles });
});

test.each([
  [withCell(0, 18, "other"), /line 1: The header has no column for W\. Give each/],
  [withCell(0, 2, "Ala"), /line 1: The columns "A" and "Ala" both give A\. Rename/],
  [withCell(2, 3, "-0.5"), /line 3: The value of N, "-0.5", is negative\. Give frequencies/],
  [withCell(1, 3, "NA"), /line 2: The value of N, "NA", is not a number\. Write a plain/],
  [withCell(2, 0, ""), /line 3: weight has no value/],
  [joinRows([...ROWS, [1, ...LETTERS.map(() => 0)]]), /line 4: Every frequency .* zero\. Delete the row/],
  [
    joinRows(ROWS.map((row, i) => (i > 0 ? row.with(0, 0) : row))),
    /line 1: Every weight is zero\. Delete the column/,
  ],
  [
    joinRows(ROWS[0].map((_, column) => ROWS.map((row) => row[column]))),
    /line 2: .* down a column\. Transpose/,
  ],
  [joinRows(ROWS.slice(1)), /line 1: No header names the amino acids\. Give a row/],
  [joinRows(ROWS.slice(0, 1)), /line 1: No profile follows/],
  [
    joinRows(ROWS, ",").replaceAll(".", ","),
    /line 2: The row has 37 values, but the header on line 1 has 21 headings/,
  ],
  [joinRows(withColumn("class", "a", "Total")), /line 3: The row "Total" is a summary row\. Delete it/],
  [joinRows([ROWS[0], [1, "1,234", ...Array(19).fill(7)]]), /line 2: .* decimals or thousands/],
  [
    joinRows([ROWS[0], ...Array(1025).fill(ROWS[1])]),
    /line 1026: .* 1,025 profiles; the limit is 1,024\. Use a smaller/,
  ],
])("a malformed table gets the line, the cause and the hint: %#", async (text, message) => {
  await expect(readProfiles(text)).rejects.toThrow(message);
});
