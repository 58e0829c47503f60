/** Times every command and its library function, on small and large inputs from AMINOFIT_DATA. */
import { readdirSync, readFileSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { parseCommandLine } from "../scripts/results/support/run.ts";
import * as library from "../src/index.ts";
import { measureAminofit, measureCommand, WORKING_DIRECTORY } from "./measure.ts";
import { formatNumber, printHeader, printRow } from "./table.ts";

interface Job {
  /** The command's arguments, with paths relative to the data directory. */
  commandLine: string;
  call?: (datasets: library.Dataset[]) => unknown;
}

const SMALL_INPUT = "birds/genes/467_WDR77.fasta -t birds/species.nwk --drop-extra";
const TREE_PAIR_OPTIONS = "-t kog6/ecdysozoa.nwk -t kog6/coelomata.nwk";
const KOG_INPUT = "kog6/classes -t kog6/ecdysozoa.nwk";
const RECEPTOR_INPUT =
  "structure/receptors/genes/ENST00000246115.fasta -t structure/receptors/trees/ENST00000246115.nwk";
const FLU_INPUT = "clades/flu-H3.fasta -t clades/flu-H3.nwk";
const FIXED_MODEL = "LG+G4{0.7}";

const applyToEach =
  (analysis: (dataset: library.Dataset) => unknown) =>
  async (datasets: library.Dataset[]): Promise<void> => {
    for (const dataset of datasets) await analysis(dataset);
  };
const createJobs = (command: string, inputs: string[], call: Job["call"]): Job[] =>
  inputs.map((input) => ({ commandLine: `${command} ${input}`, call }));
const formatBenchmarkInput = (name: string): string => `bench/${name}.fasta -t bench/${name}.nwk`;

const JOBS: Job[] = [
  ...createJobs(
    `lnl -m ${FIXED_MODEL}`,
    [formatBenchmarkInput("flc2p"), formatBenchmarkInput("nematode")],
    applyToEach((dataset) => library.lnl(dataset, { model: FIXED_MODEL })),
  ),
  ...createJobs(
    "fit",
    [SMALL_INPUT, "birds/genes -t birds/species.nwk --drop-extra"],
    applyToEach((dataset) => library.fit(dataset)),
  ),
  ...createJobs(
    "fit",
    ["birds/genes/467_WDR77.fasta"],
    applyToEach((dataset) => library.fit(dataset)),
  ),
  ...createJobs(
    "select",
    [SMALL_INPUT, KOG_INPUT],
    applyToEach((dataset) => library.select(dataset)),
  ),
  ...["LG+R4", "LG+C20Opt", "GTR20"].flatMap((model) =>
    createJobs(
      `fit -m ${model}`,
      [SMALL_INPUT],
      applyToEach((dataset) => library.fit(dataset, { models: [model] })),
    ),
  ),
  { commandLine: `fit ${RECEPTOR_INPUT}`, call: applyToEach((dataset) => library.fit(dataset)) },
  { commandLine: `contrast ${RECEPTOR_INPUT} --site-classes structure/receptors/sites --focus membrane` },
  { commandLine: `fit ${FLU_INPUT}`, call: applyToEach((dataset) => library.fit(dataset)) },
  { commandLine: `contrast ${FLU_INPUT} --clades clades/flu-H3.hosts.tsv` },
  ...createJobs(
    "compare",
    [`kog6/genes/KOG0018_SMC1.fasta ${TREE_PAIR_OPTIONS}`, `bench/chaperonins.fasta ${TREE_PAIR_OPTIONS}`],
    (datasets) => library.compare(datasets),
  ),
  ...createJobs("contrast", [KOG_INPUT, "yeast/genes -t yeast/species.nwk"], (datasets) =>
    library.contrast(datasets),
  ),
  ...createJobs("diagnose", [SMALL_INPUT, KOG_INPUT], (datasets) => library.diagnose(datasets)),
  ...createJobs("train", [KOG_INPUT, "yeast/genes -t yeast/species.nwk"], (datasets) =>
    library.train(datasets),
  ),
  { commandLine: "amp chapman-kolmogorov", call: () => library.chapmanKolmogorov() },
  { commandLine: "amp curves", call: () => library.ampCurves() },
  { commandLine: "amp curves --sites 100000", call: () => library.ampCurves({ sites: 1e5 }) },
  ...createJobs("amp observed", ["bench/hsp90.fasta", "birds/genes"], (datasets) =>
    library.ampObserved(datasets.map((dataset) => library.tallyPairs(dataset))),
  ),
];

/** Reads the datasets whose paths are in the command-line arguments `args`. */
function readDatasets(args: string[]): library.Dataset[] {
  const paths = args.filter((argument) => argument.includes("/"));
  const topologies = paths
    .filter((path) => path.endsWith(".nwk"))
    .map((name) => ({ name, tree: library.readTrees(readFileSync(name, "utf8"))[0] }));
  return paths
    .filter((path) => !path.endsWith(".nwk"))
    .flatMap((path) =>
      statSync(path).isDirectory() ? readdirSync(path).map((file) => join(path, file)) : path,
    )
    .map((name) => ({ name, alignment: library.readAlignment(readFileSync(name, "utf8")), topologies }))
    .map((input) => library.prepareDataset(input, { dropExtra: true }));
}

export async function runCommandBenchmark(dataDirectory: string): Promise<void> {
  printHeader("One thread", "Command, s", "MB", "Library, s");
  const printTimings = async (label: string, args: string[], call?: () => unknown): Promise<string> => {
    const { seconds, megabytes, output } = measureAminofit(...args);
    const startMs = performance.now();
    await call?.();
    printRow(
      label,
      formatNumber(seconds),
      megabytes.toFixed(0),
      call ? formatNumber((performance.now() - startMs) / 1000) : "—",
    );
    return output;
  };
  const nodeStartup = measureCommand(process.execPath, "-e", "0");
  printRow("`node -e 0`", formatNumber(nodeStartup.seconds), nodeStartup.megabytes.toFixed(0), "—");
  for (const { commandLine, call } of JOBS) {
    const args = parseCommandLine(commandLine, dataDirectory);
    const threadOptions = commandLine.includes("/") ? ["--threads", "1"] : [];
    await printTimings(
      `\`${commandLine}\``,
      [...args, ...threadOptions],
      call && (() => call(readDatasets(args))),
    );
  }

  const treeFile = join(dataDirectory, "bench/nuf2-fitted.nwk");
  const [tree] = library.readTrees(readFileSync(treeFile, "utf8"));
  for (const siteCount of [100, 100_000]) {
    const size = `${tree.tips.length} taxa × ${siteCount} sites`;
    const file = join(WORKING_DIRECTORY, "simulated.fasta");
    const args = ["simulate", "-t", treeFile, "-m", FIXED_MODEL, "--sites", `${siteCount}`];
    writeFileSync(
      file,
      await printTimings(`\`simulate\`, ${size}`, args, () =>
        library.simulate(tree, { model: FIXED_MODEL, sites: siteCount }),
      ),
    );
    await printTimings(`\`inspect\`, ${size}`, ["inspect", file], () =>
      library.inspect({
        name: file,
        alignment: library.readAlignment(readFileSync(file, "utf8")),
        topologies: [],
      }),
    );
  }
  const resultJson = measureAminofit(
    "select",
    join(dataDirectory, "kog6/classes"),
    "-t",
    join(dataDirectory, "kog6/ecdysozoa.nwk"),
    "--format",
    "json",
  ).output;
  writeFileSync(join(WORKING_DIRECTORY, "result.json"), resultJson);
  await printTimings(
    "`report --format html`, on `select kog6/classes`",
    ["report", "result.json", "--format", "html"],
    () => library.renderReport(JSON.parse(resultJson), "html"),
  );
}
