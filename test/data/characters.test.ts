import { expect, test } from "vitest";
import { AMINO_ACIDS, labelByAminoAcid } from "../../src/data/amino-acids.ts";
import { countAminoAcids, countObservedStates, encodeCharacters } from "../../src/data/characters.ts";
import { getGeneticCode } from "../../src/data/genetic-code.ts";

const code = getGeneticCode();
const createData = (kind: "protein" | "codon", sequence: string) => ({
  kind,
  alignment: { names: ["a"], sequences: [sequence] },
});
const dropZeros = (counts: Record<string, number>) =>
  Object.fromEntries(Object.entries(counts).filter(([, count]) => count > 0));

test("each amino acid has a symbol, B, Z and J allow two states, and all unknowns have one symbol", () => {
  const { rows, symbols, alphabetSize } = encodeCharacters(
    createData("protein", `${AMINO_ACIDS}BZJX?-*~UO`),
    code,
  );
  const allowed = Array.from(rows[0], (symbol) => symbols[symbol].map((i) => AMINO_ACIDS[i]).join(""));
  expect(alphabetSize).toBe(20);
  expect([...rows[0].slice(0, 20)]).toEqual([...Array(20).keys()]);
  expect(allowed).toEqual([...AMINO_ACIDS.split(""), "ND", "QE", "IL", ...Array(7).fill(AMINO_ACIDS)]);
  expect(new Set(rows[0].slice(23)).size).toBe(1);
});

test("an ambiguous codon allows every compatible sense codon", () => {
  const { rows, symbols, alphabetSize } = encodeCharacters(
    createData("codon", `${code.codons.join("")}TANTRGUGGNNN---`),
    code,
  );
  const allowed = Array.from(rows[0].slice(61), (symbol) => symbols[symbol].map((i) => code.codons[i]));
  expect(alphabetSize).toBe(61);
  expect([...rows[0].slice(0, 61)]).toEqual([...Array(61).keys()]);
  expect(allowed).toEqual([["TAT", "TAC"], ["TGG"], ["TGG"], code.codons, code.codons]);
  expect(symbols).toHaveLength(63);
});

test("state counts ignore gaps and divide ambiguous symbols; amino acid counts ignore both", () => {
  const protein = createData("protein", "AANB-XJ");
  expect(dropZeros(labelByAminoAcid(countObservedStates(encodeCharacters(protein, code))))).toEqual({
    A: 2,
    N: 1.5,
    D: 0.5,
    I: 0.5,
    L: 0.5,
  });
  expect(dropZeros(countAminoAcids(protein, code))).toEqual({ A: 2, N: 1 });
  expect(dropZeros(countAminoAcids(createData("codon", "GCTGCNRAY---TGG"), code))).toEqual({ A: 2, W: 1 });
});
