import * as fc from "fast-check";
import { expect, it } from "vitest";
import { InputError } from "../../src/input-error.ts";
import { getCustomMatrixName, getCustomProfilesName, parseModel } from "../../src/io/model/model-name.ts";
import { buildModel, countParameters } from "../../src/models/model.ts";
import { formatModelName } from "../../src/models/spec.ts";

it.each([
  ["gpv", "F81:VPG+FO+G4"],
  ["F81", "F81+FO+G4"],
  ["f81+g", "F81+FO+G4"],
  ["VT", "VT+FO+G4"],
  ["LG+G", "LG+G4"],
  ["lg:g+g", "LG:G+G4"],
  ["LG+E", "LG+E"],
  ["q.BIRD+G8+I+F", "Q.bird+F+I+G8"],
  ["V{2}P{3e+0}G", "F81:V{2}P{3}G+FO+G4"],
  ["F81:V{2}C{-0.5}G+F+I{0.1}+G4{0.5}", "F81:V{2}C{-0.5}G+F+I{0.1}+G4{0.5}"],
  ["JTT-DCMUT+FC+IO+G4m", "JTTDCMut+F+I+G4"],
  ["LG+FE+IU{0.2}+G8m{0.5}", "LG+FQ+I{0.2}+G8{0.5}"],
  ["Poisson", "F81+FQ+E"],
  ["poisson+G", "F81+FQ+G4"],
  ["Poisson+F+I", "F81+F+I"],
  ["Poisson+C20", "F81+C20+G4"],
  ["Poisson:V+R3+C10+F", "F81:V+C10+F+R3"],
  ["F81:CAT", "F81:CAT+FO+G4"],
  ["M0", "M0+F3X4"],
  ["m0:pv+g", "M0:VP+F3X4+G4"],
  ["M0{omega=0.2, Kappa=2.5}+FQ", "M0{kappa=2.5,omega=0.2}+FQ"],
  ["AMP", "AMP+FO+G4"],
  ["AMP{kappa=2}:V{1}+FQ+E", "AMP{kappa=2}:V{1}+FQ+E"],
  ["lg+c20", "LG+C20+G4"],
  ["C20", "F81+C20+G4"],
  ["c10opt:vp", "F81:VP+C10Opt+G4"],
  ["LG+C20+E", "LG+C20+E"],
  ["LG+F+C60Opt+I", "LG+C60+F+I+G4"],
  ["elm+C10+FO+R2{0.7,0.4,0.3,2.4}", "ELM+C10+FO+R2{0.7,0.4,0.3,2.4}"],
  ["lg4m", "LG4M+G4"],
  ["LG4X:pv~", "LG4X:V~P+R4"],
  ["P~{2}V{1}~", "F81:V{1}~P~{2}+FO+G4"],
])("parses %s as %s", (name, canonical) => {
  expect(formatModelName(parseModel(name))).toBe(canonical);
  expect(parseModel(canonical)).toEqual(parseModel(name));
});

it.each([
  ["LG+VP", "did you mean LG:VP"],
  ["Dayhof", "Did you mean Dayhoff"],
  ["PAM+G", "Did you mean Dayhoff"],
  ["CAT", "PhyloBayes"],
  ["cat+g4", "write F81:CAT"],
  ["LG+GA", "median"],
  ["GTR", "a model of DNA"],
  ["stmtREV", "not built in"],
  ["QC.pfam+G4", "is neither built in nor a known matrix file. Give it as a file"],
  ["mtOrt", "is neither built in nor a known matrix file. Give it as a file"],
  ["Qpfam", "Did you mean Q.pfam"],
  ["MFP", "aminofit select"],
  ["PROTGAMMALG", "RAxML 8"],
  ["LG:VV", "appears twice"],
  ["LG:VH", "`properties`"],
  ["LG+F+FO", "conflict"],
  ["LG+G+E", "conflict"],
  ["LG+G4{0}", "alpha cannot be"],
  ["F81:V{1,5}", "decimal point"],
  ["LG+F3X4", "needs coding DNA"],
  ["AMP:VG", "G and T do not apply"],
  ["M0{kapa=2}", "cannot read"],
  ["M0+C20", "has codons for states. Put them on F81 or on a matrix"],
  ["AMP+C20", "has codons for states. Put them on F81 or on a matrix"],
  ["AMP:V~", "cannot vary among sites under AMP. Leave out each ~"],
  ["LG4X+C20", "takes no other part. Write LG4X alone"],
  ["LG4M+I", "takes no other part. Write LG4M alone"],
  ["LG+C25", "no set of profiles C25. Choose from C10, C20"],
  ["LG+C20+FQ", "+FQ cannot be combined with profiles. Leave it out"],
  ["LG+C20+C10", "conflict. Keep one"],
  ["LG+FMIX{udm}", "not a known profile table. Give it in `customProfiles`"],
  ["LG+FMIX{a{1}.tsv}", "rename a file whose path contains a brace"],
  ["LG:V~{30}", "V~ cannot be"],
])("rejects the model name %s", (name, message) => {
  expect(() => parseModel(name)).toThrow(message);
});

it("suggests only model names that it accepts", () => {
  const bases = [
    "LG",
    "Dayhof",
    "PAM",
    "GY",
    "CAT",
    "LG4",
    "LG4X",
    "M0",
    "AMP",
    "GTR20",
    "Poisson",
    "Poison",
    "PROTGAMMALG",
    "NQ.pfam",
  ];
  const modifiers = ["", "+C20", "+VP", "+T", "+VV", "+V~", "+FQ+C10", "+I", "+FU"];
  const suggestions = new Set<string>();
  for (const name of bases.flatMap((base) => modifiers.map((modifier) => base + modifier))) {
    try {
      parseModel(name);
    } catch (error) {
      for (const [, suggestion] of error.remedy.matchAll(
        /(?:you mean|write|as in|such as|use) ([A-Z][\w:+]+)/gi,
      ))
        if (/^[A-Z]/.test(suggestion)) suggestions.add(suggestion);
    }
  }
  expect(suggestions.size).toBeGreaterThan(10);
  for (const suggestion of suggestions) expect(() => parseModel(suggestion), suggestion).not.toThrow();
});

it("accepts a file path as the base matrix", () => {
  const matrix = { exchangeabilities: Array(190).fill(1), frequencies: Array(20).fill(0.05) };
  for (const path of ["own.dat", "C:\\my files\\a+b.paml", "dir/LG"]) {
    expect(getCustomMatrixName(`${path}:VP+G`)).toBe(path);
    expect(formatModelName(parseModel(path, { customMatrices: { [path]: matrix } }))).toBe(`${path}+FO+G4`);
  }
  expect(getCustomMatrixName("amp{kappa=2}:V")).toBeUndefined();
});

it("accepts a file path as a profile table, and estimates mixture weights if it has none", () => {
  const profiles = [Array(20).fill(1)];
  for (const path of ["udm.tsv", "C:\\my files\\a+G4.csv"]) {
    const name = `LG:V+FMIX{${path}}+I`;
    const formatCanonical = (shares?: number[]) =>
      formatModelName(parseModel(name, { customProfiles: { [path]: { profiles, shares } } }));
    expect([getCustomProfilesName(name), getCustomMatrixName(name)]).toEqual([path, undefined]);
    expect([formatCanonical([1]), formatCanonical()]).toEqual([`${name}+G4`, `LG:V+FMIXOpt{${path}}+I+G4`]);
  }
});

it("counts free parameters only", () => {
  const countFreeParameters = (name: string, spec = parseModel(name)) =>
    13 + countParameters(buildModel(spec, {}), spec.fixed);
  expect([
    countFreeParameters("VPAGT"),
    countFreeParameters("LG+E"),
    countFreeParameters("F81:V{2}P+F+I+G4{1}"),
    countFreeParameters("M0"),
    countFreeParameters("M0+F"),
  ]).toEqual([38, 13, 34, 24, 75]);
  const mixtures = ["LG+C20", "LG+C20Opt", "LG+C20+F", "LG4M", "LG4X", "LG:V~P~{1}+E"];
  expect(mixtures.map((name) => countFreeParameters(name) - 13)).toEqual([1, 20, 40, 1, 6, 3]);
});

it("either rejects a name or round-trips it through its canonical form", async () => {
  const token = fc.constantFrom(
    "LG",
    "F81",
    "M0",
    "AMP",
    ":",
    "+",
    "V",
    "G",
    "T",
    "F",
    "O",
    "I",
    "E",
    "4",
    "{1}",
    "{",
    "}",
    "{kappa=2}",
    "constructor",
    "~",
    "+C10",
    "Opt",
    "LG4X",
    "+R2",
  );
  const checkRoundTrip = (tokens: string[]) => {
    let spec: ReturnType<typeof parseModel>;
    try {
      spec = parseModel(tokens.join(""));
    } catch (error) {
      expect(error).toBeInstanceOf(InputError);
      return;
    }
    expect(parseModel(formatModelName(spec))).toEqual(spec);
  };
  await fc.assert(fc.property(fc.array(token, { maxLength: 7 }), checkRoundTrip), { seed: 1, numRuns: 3000 });
});
