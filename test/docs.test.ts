import { existsSync, globSync, readFileSync } from "node:fs";
import { dirname, resolve } from "node:path";
import { expect, test } from "vitest";
import { renderGeneratedPages } from "../scripts/generated-pages.ts";

/** Returns the anchors that GitHub gives to the headings of the Markdown file at `path`. */
const listAnchors = (path: string) =>
  Array.from(readFileSync(path, "utf8").matchAll(/^#+ (.*)$/gm), ([, heading]) =>
    heading
      .toLowerCase()
      .replace(/[^\p{L}\d _-]/gu, "")
      .replaceAll(" ", "-"),
  );

test("every link between pages leads to a file and a heading", () => {
  const links = globSync(["*.md", "{docs,results}/*.md"]).flatMap((page) =>
    Array.from(
      readFileSync(page, "utf8").matchAll(/\]\(([\w./-]*)(?:#([\w-]+))?\)/g),
      ([, path, anchor]) => ({
        page,
        target: path ? resolve(dirname(page), path) : page,
        anchor,
      }),
    ),
  );
  expect(links.length).toBeGreaterThan(50);
  expect(
    links.filter(
      ({ target, anchor }) => !existsSync(target) || (anchor && !listAnchors(target).includes(anchor)),
    ),
  ).toEqual([]);
});

test("the generated pages match the declarations; `npm run docs` rewrites them", () => {
  for (const [path, expected] of Object.entries(renderGeneratedPages()))
    expect(readFileSync(path, "utf8"), path).toBe(expected);
});
