import { describe, expect, test } from "vitest";
import { AMINO_ACIDS } from "../../src/data/amino-acids.ts";
import { matrix, matrixMixture, modelFile, readPamlMatrix, writePamlMatrix } from "../../src/index.ts";
import { readProfileText } from "../../src/io/model/profile-files.ts";
import { getErrorMessage, TEXT_VARIANTS } from "./support.ts";

const profiles = [3, 7].map((step) => Array.from(AMINO_ACIDS, (_, i) => (((i * step) % 20) + 1) / 210));
const shares = [0.25, 0.75];
const ALPHABETICAL = Array.from(AMINO_ACIDS).toSorted();
const PHYLOBAYES = `20 ${ALPHABETICAL.join(" ")}\n2\n${profiles
  .map(
    (profile, i) =>
      `${shares[i]} ${ALPHABETICAL.map((letter) => profile[AMINO_ACIDS.indexOf(letter)]).join(" ")}\n`,
  )
  .join("")}`;
const wrapModels = (commands: string) => `#nexus\nbegin models;\n${commands}\nend;\n`;
const writeProfileNexus = (commands: string) =>
  wrapModels(
    `frequency P1 = ${profiles[0].join(" ")};\nfrequency P2 = ${profiles[1].join(",")} [second];\n${commands}`,
  );
const UDM_STYLE = writeProfileNexus(
  "frequency Opt = FMIX{P1,P2};\nfrequency Fixed = FMIX{P1:1.0:0.25, P2:1.0:0.75};",
);

describe("profiles", () => {
  test.each(Object.entries(TEXT_VARIANTS))(
    "in IQ-TREE's and PhyloBayes' formats are read with %s",
    (_, applyVariant) => {
      for (const text of [PHYLOBAYES, UDM_STYLE])
        expect(readProfileText(applyVariant(text))).toEqual({ profiles, shares });
    },
  );

  test("without mixture weights follow the order of FMIX, or else of the file", () => {
    expect(readProfileText(writeProfileNexus("model M = LG+FMIX{p2,P1}+G4;"))).toEqual({
      profiles: profiles.toReversed(),
    });
    expect(readProfileText(writeProfileNexus(""))).toEqual({ profiles });
  });

  test("in a table are delegated to the table reader", () => {
    expect(readProfileText(`weight ${ALPHABETICAL.join(" ")}\n`)).toBeUndefined();
  });

  test.each([
    [PHYLOBAYES.replace("\n2\n", "\n3\n"), /line 1: The header declares 3 profiles, but the file has 2/],
    [PHYLOBAYES.replace("0.75 ", ""), /line 4: The line has 20 values/],
    [PHYLOBAYES.replace(" W ", " A "), /line 1: .* both give A/],
    [
      writeProfileNexus("frequency M = FMIX{empirical,P1};"),
      /line 5: The profile "empirical" is not defined.*\+F/,
    ],
    [
      writeProfileNexus("frequency M = FMIX{P1:2:0.5,P2:1:0.5};"),
      /line 5: The profile "P1" has the rate "2"/,
    ],
    [writeProfileNexus("frequency M = FMIX{P1:1:0.5,P2};"), /weight has no value/],
    [writeProfileNexus("frequency M = FMIX{P1,P2}; frequency N = FMIX{P1};"), /2 mixtures: "M", "N"/],
    [writeProfileNexus("frequency P3 = 0.5 0.5;"), /line 5: The profile "P3" has 2 values/],
    [modelFile("LG4M+G4{1}"), /defines no profile/],
  ])("that are malformed or ambiguous are rejected: %#", (text, message) => {
    expect(getErrorMessage(() => readProfileText(text, "f"))).toMatch(message);
  });
});

describe("a NEXUS matrix", () => {
  const paml = writePamlMatrix(matrix("LG+E"));

  test("equals the same matrix in PAML's layout", () => {
    expect(readPamlMatrix(wrapModels(`[LG] model OWN =\n${paml.trimEnd()};`))).toEqual(readPamlMatrix(paml));
  });

  test.each([
    [modelFile("LG4M+G4{1}"), /defines 4 matrices/],
    [UDM_STYLE, /defines no matrix/],
    [wrapModels(`model OWN = 1 ${paml};`), /line 3: Matrix "OWN" has 211 numbers/],
  ])("is rejected unless the file has exactly one: %#", (text, message) => {
    expect(getErrorMessage(() => readPamlMatrix(text, "f"))).toMatch(message);
  });
});

test("an exported mixture is read back with its matrix, profiles and mixture weights", () => {
  const name = "LG:V{1.5}+C10+G4{1}";
  const [text, expected] = [modelFile(name), matrixMixture(name)];
  const { profiles: actualProfiles, shares: actualWeights = [] } =
    readProfileText(text) ?? expect.unreachable();
  const expectClose = (values: readonly number[] = []) => values.map((value) => expect.closeTo(value, 8));
  expect(readPamlMatrix(text).exchangeabilities).toEqual(expected.classes[0].matrix.exchangeabilities);
  expect(actualProfiles).toEqual(expected.profiles?.profiles.map(expectClose));
  expect(actualWeights.map((share) => share / 1e6)).toEqual(expectClose(expected.profiles?.shares));
});
