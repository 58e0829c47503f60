/** Writes amp.md (Kosiol and Goldman's figures) and amp-selection.md (their aggregated Markov process, fitted). */
import { writeFigures } from "./amp/figures.ts";
import { writeSelection } from "./amp/selection.ts";

await writeFigures();
writeSelection();
