import * as fc from "fast-check";
import { expect, test } from "vitest";
import { formatCount, formatList } from "../../src/data/text.ts";
import {
  alignLeft,
  createHeadingRow,
  createParagraph,
  createTable,
  type Report,
} from "../../src/report/document.ts";
import { drawPlots } from "../../src/report/figures/plotting.ts";
import { formatFixed, formatSignificant } from "../../src/report/formatting.ts";
import { renderHtml } from "../../src/report/html.ts";
import { renderMarkdown, renderText } from "../../src/report/plain-text.ts";
import { buildDocument, createFitRecord, createResult, createSelectionRecord } from "./fixtures.ts";

/** Returns a report with `text` in every field that can contain user input. */
function createReport(text: string): Report {
  const rows = [
    createHeadingRow(text),
    { cells: [text, "1"] },
    { cells: [text, "2"], style: "strong" as const },
  ];
  return {
    title: text,
    summary: [text],
    warnings: [text],
    sections: [
      { heading: text, contents: [createParagraph(text), createTable([alignLeft(text), "n"], rows, [text])] },
    ],
    methods: () => ({ text, references: [text] }),
  };
}

const SPECIAL_STRINGS = [
  "<b>",
  "</td>",
  "&amp;",
  '"',
  "|",
  "\\",
  "*",
  "_",
  "[a](b)",
  "`",
  "#",
  "\n",
  "\r",
  "\x1b[2J",
  "\x9b",
  "\u202e",
  " ",
  "é",
];
const specialText = fc
  .array(fc.constantFrom(...SPECIAL_STRINGS), { maxLength: 5 })
  .map((parts) => `x${parts.join("")}x`);
const CHECK_OPTIONS = { seed: 1, numRuns: 200 };

test("text output contains no control character", async () => {
  await fc.assert(
    fc.property(specialText, (text) => {
      expect(renderText(createReport(text)).replaceAll("\n", "")).not.toMatch(/[\p{Cc}\u202e]/u);
    }),
    CHECK_OPTIONS,
  );
});

test("user text cannot change the HTML elements of a report", async () => {
  const getTags = (text: string) =>
    renderHtml(createReport(text), [])
      .replace(/ class="[a-z ]*"/g, "")
      .match(/<[^>]*>?/g);
  const expected = getTags("x");
  await fc.assert(
    fc.property(specialText, (text) => {
      expect(getTags(text)).toEqual(expected);
    }),
    CHECK_OPTIONS,
  );
});

test("user text cannot change the Markdown markup of a report", async () => {
  const getMarkup = (text: string) =>
    renderMarkdown(createReport(text))
      .replace(/\\./g, "")
      .replace(/[^\n|*_<>[\]`#&]/g, "");
  await fc.assert(
    fc.property(specialText, (text) => {
      expect(getMarkup(text)).toBe(getMarkup("x"));
    }),
    CHECK_OPTIONS,
  );
  expect(renderMarkdown(createReport("1. www.a.b"))).toContain("\n1\\. www\\.a.b\n");
});

test("plots show every name as text, once for each dataset that has it", async () => {
  const names = [
    "<b>x</b>",
    "__proto__",
    "constructor",
    "duplicate",
    "duplicate",
    `a"b'c\\d`,
    "bell\x07\nline",
  ];
  const fits = [createFitRecord("eq3", "F81", { V: 1 }, -90), createFitRecord("empirical", "LG", {}, -80)];
  const plots = await drawPlots(
    buildDocument(
      createResult(
        "select",
        names.map((name) => createSelectionRecord(name, fits)),
      ),
    ),
  );
  expect(plots.map(({ id }) => id)).toEqual(["weights-eq3", "ranking"]);
  for (const { svg } of plots) {
    const labels = Array.from(svg.matchAll(/<text[^>]*>([^<]*)</g), ([, label]) => label);
    const expected = ["&lt;b&gt;x&lt;/b&gt;", ...names.slice(1, -1), "bell\\u0007\\u000aline"];
    expect(labels.filter((label) => expected.includes(label))).toEqual(expected);
  }
});

test("wide characters keep the columns of a text table aligned", () => {
  const rows = [{ cells: ["酵母", "1"] }, { cells: ["abcd", "2"] }];
  const sections = [{ heading: "h", contents: [createTable([alignLeft("Name"), "n"], rows)] }];
  expect(renderText({ title: "t", summary: [], warnings: [], sections })).toContain("  酵母  1\n  abcd  2\n");
});

test("numbers, counts and lists are formatted for display", () => {
  expect([formatFixed(-0.004), formatFixed(-0.006), formatFixed(null), formatFixed(0, 4)]).toEqual([
    "0.00",
    "-0.01",
    "—",
    "0.0000",
  ]);
  expect([1000, 999.7, 99.96, 0.5, 1e-8, 0].map(formatSignificant)).toEqual([
    "1000",
    "1000",
    "100",
    "0.500",
    "1.0e-8",
    "0.00",
  ]);
  expect([formatCount(1, "site"), formatCount(11586, "site")]).toEqual(["1 site", "11,586 sites"]);
  expect([
    formatList("a".split("")),
    formatList("abc".split(""), 2),
    formatList("abcd".split(""), 2),
  ]).toEqual(["a", "a, b and c", "a, b and 2 more"]);
});
