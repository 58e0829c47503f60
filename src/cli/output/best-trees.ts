/** The best tree of each dataset while a search runs: `best-so-far/NAME.nwk` under `--out`. The final files replace them. */
import { existsSync, readdirSync, readFileSync, rmdirSync, rmSync } from "node:fs";
import { join, resolve, sep } from "node:path";
import { rootOnOutgroup } from "../../data/outgroup.ts";
import type { Tree } from "../../data/tree.ts";
import { InputError } from "../../input-error.ts";
import { writeAnnotatedNewick } from "../../io/tree/newick.ts";
import { createFileNamer } from "../../report/file-sink.ts";
import type { BestTreeWriter } from "../../runtime/task-runner.ts";
import { computeSha256, isSystemError } from "../system.ts";
import { type OutputDirectory, writeAtomically } from "./output-directory.ts";
import { writeStderr } from "./terminal.ts";

const SUBDIRECTORY = "best-so-far";
const MIN_WRITE_INTERVAL_MS = 1000;

/** The serialisable settings from which any thread writes the trees. */
export interface BestTreeSetup {
  directory: string;
  /** The directory of each tree's state file, whose fields are `TASK_KEY TREE_INDEX SHA256 PREVIOUS_SHA256`. */
  stateDirectory: string;
  scratchDirectory: string;
  /** The file name of each dataset, by dataset name. */
  fileNames: ReadonlyMap<string, string>;
  outgroup?: readonly string[];
}

/** Returns the setup for `datasetNames`. Throws if the run would overwrite one of its input `treePaths`. */
export function planBestTrees(
  { path, stateDirectory, scratchDirectory }: OutputDirectory,
  datasetNames: readonly string[],
  { outgroup, treePaths }: { outgroup?: readonly string[]; treePaths: readonly string[] },
): BestTreeSetup {
  const directory = join(path, SUBDIRECTORY);
  const file = treePaths.find((each) => (resolve(each) + sep).startsWith(resolve(directory) + sep));
  if (file !== undefined) {
    const problem = `This input is in ${directory}, whose files the search overwrites.`;
    const hint = "Copy it to another directory, or run the interrupted command again, which resumes.";
    throw new InputError("file", problem, hint, { file });
  }
  const createName = createFileNamer();
  return {
    directory,
    stateDirectory: join(stateDirectory, SUBDIRECTORY),
    scratchDirectory,
    fileNames: new Map(datasetNames.map((name) => [name, createName("", name, "nwk")])),
    outgroup,
  };
}

/** Calls `action` and ignores a system error, which the write of the final files reports if it persists. */
async function ignoreSystemError(action: () => Promise<void> | void): Promise<void> {
  try {
    await action();
  } catch (error) {
    if (!isSystemError(error)) throw error;
  }
}

/** Reads the state of the tree `fileName`. `isReplaceable` is false if aminofit did not write the file, or it has changed. */
function readState(
  { directory, stateDirectory }: BestTreeSetup,
  fileName: string,
): { isReplaceable: boolean; sha256?: string; taskKey?: string; treeIndex?: number } {
  const [path, statePath] = [join(directory, fileName), join(stateDirectory, fileName)];
  if (!existsSync(path)) return { isReplaceable: true };
  const sha256 = computeSha256(readFileSync(path));
  const [taskKey, treeIndex, ...hashes] = existsSync(statePath)
    ? readFileSync(statePath, "utf8").split(" ")
    : [];
  return { isReplaceable: hashes.includes(sha256), sha256, taskKey, treeIndex: Number(treeIndex) };
}

/** Returns the writer for the task `taskKey` on the dataset `datasetName`. It writes at most every MIN_WRITE_INTERVAL_MS. */
export function openBestTreeWriter(
  setup: BestTreeSetup,
  taskKey: string,
  datasetName: string,
): BestTreeWriter {
  const { directory, stateDirectory, scratchDirectory, outgroup } = setup;
  const fileName = setup.fileNames.get(datasetName) as string;
  const path = join(directory, fileName);
  let pendingTree: Tree | undefined;
  let treeCount = 0;
  let isDisabled = false;
  let timer: NodeJS.Timeout | undefined;
  let lastWrite = Promise.resolve();

  async function writeTree(tree: Tree, treeIndex: number): Promise<void> {
    const state = readState(setup, fileName);
    isDisabled = !state.isReplaceable;
    if (isDisabled)
      return writeStderr(`notice: ${path} is not as aminofit wrote it, so it will not be replaced.`);
    // A resumed search reports the same sequence of trees, from the first.
    if (state.taskKey === taskKey && treeIndex < (state.treeIndex ?? 0)) return;
    const newick = `${writeAnnotatedNewick(rootOnOutgroup(tree, outgroup))}\n`;
    const fields = [taskKey, treeIndex, computeSha256(newick), state.sha256];
    await writeAtomically(join(stateDirectory, fileName), [fields.join(" ")], scratchDirectory);
    await writeAtomically(path, [newick], scratchDirectory);
  }

  function writePendingTree(): void {
    const [tree, treeIndex] = [pendingTree, treeCount];
    pendingTree = timer = undefined;
    if (!tree || isDisabled) return;
    lastWrite = lastWrite.then(() => ignoreSystemError(() => writeTree(tree, treeIndex)));
    timer = setTimeout(writePendingTree, MIN_WRITE_INTERVAL_MS);
  }

  return {
    update(tree) {
      pendingTree = tree;
      treeCount++;
      if (!timer) writePendingTree();
    },
    close() {
      clearTimeout(timer);
      writePendingTree();
      clearTimeout(timer);
      return lastWrite;
    },
  };
}

/** Deletes the trees that aminofit wrote for the datasets of `setup`, and their directory if it is then empty. */
export async function deleteBestTrees(setup: BestTreeSetup): Promise<void> {
  const { directory, stateDirectory, fileNames } = setup;
  await ignoreSystemError(() => {
    for (const fileName of fileNames.values()) {
      if (readState(setup, fileName).isReplaceable) rmSync(join(directory, fileName), { force: true });
      rmSync(join(stateDirectory, fileName), { force: true });
    }
    if (readdirSync(directory).length === 0) rmdirSync(directory);
  });
}
