/** `npm run docs`: rewrites the generated pages of the manual. */
import { writeFileSync } from "node:fs";
import { renderGeneratedPages } from "./generated-pages.ts";

for (const [path, text] of Object.entries(renderGeneratedPages())) writeFileSync(path, text);
