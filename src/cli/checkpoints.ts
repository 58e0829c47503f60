/** The checkpoints under `--out`: a file for each finished task, and a directory of evaluations for each unfinished one. */
import { existsSync, readdirSync, readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { formatCount } from "../data/text.ts";
import { createFileStorage, type FileSetup, type FileSource } from "../input/file-storage.ts";
import {
  type CheckpointStore,
  type DatasetStorage,
  type EvaluationStore,
  LONG_JOB_SUFFIX,
} from "../runtime/task-runner.ts";
import { type BestTreeSetup, openBestTreeWriter } from "./output/best-trees.ts";
import { writeAtomically } from "./output/output-directory.ts";
import { writeStderr } from "./output/terminal.ts";
import { BUILD, computeSha256, createSha256, isSystemError } from "./system.ts";

interface Directories {
  checkpointDirectory: string;
  scratchDirectory: string;
}

/** The serialisable settings from which each thread creates its storage. With no `directories`, nothing is checkpointed. */
export type StorageSetup = FileSetup & { directories?: Directories; bestTrees?: BestTreeSetup };

/** Writes the hash of `content` on the first line, followed by `content`. */
function writeWithChecksum(path: string, content: string | Buffer, scratchDirectory: string): Promise<void> {
  return writeAtomically(path, [`${computeSha256(content)}\n`, content], scratchDirectory);
}

/** Returns the content of `path` after its checksum line, or undefined if the file is missing, truncated or modified. */
function readWithChecksum(path: string): Buffer | undefined {
  if (!existsSync(path)) return undefined;
  const bytes = readFileSync(path);
  const content = bytes.subarray(bytes.indexOf("\n") + 1);
  const firstLine = bytes.toString("latin1", 0, bytes.length - content.length);
  return firstLine === `${computeSha256(content)}\n` ? content : undefined;
}

/** Describes the numbers of likelihood evaluations and long jobs among `keys`. */
function describeSavedKeys(keys: readonly string[]): string {
  const jobCount = keys.filter((key) => key.endsWith(LONG_JOB_SUFFIX)).length;
  const counts = [
    [keys.length - jobCount, "saved likelihood evaluation"],
    [jobCount, "saved search step"],
  ] as const;
  return counts.flatMap(([count, noun]) => (count > 0 ? formatCount(count, noun) : [])).join(" and ");
}

function createEvaluationStore(
  directory: string,
  scratchDirectory: string,
  datasetName: string,
): EvaluationStore {
  const loadV8 = (): typeof import("node:v8") => process.getBuiltinModule("node:v8");
  let hasResumed = false;
  /** The keys that this run saved. A task may repeat one of its own evaluations, which is not a resumption. */
  const writtenKeys = new Set<string>();
  return {
    computeKey(inputs) {
      // Another version of Node may round or serialise differently.
      const hash = createSha256().update(process.version + process.arch);
      for (const input of inputs) hash.update(` ${input.length} `).update(input);
      return hash.digest("hex");
    },
    async find(key) {
      const content = readWithChecksum(join(directory, key));
      if (!content) return undefined;
      if (!hasResumed && !writtenKeys.has(key)) {
        hasResumed = true;
        writeStderr(`Resumed: ${datasetName} continues from ${describeSavedKeys(readdirSync(directory))}.`);
      }
      return loadV8().deserialize(content);
    },
    async save(key, value) {
      writtenKeys.add(key);
      // The fit can continue without this checkpoint. A disk that stays full is reported when the output is saved.
      await writeWithChecksum(join(directory, key), loadV8().serialize(value), scratchDirectory).catch(
        (error) => {
          if (!isSystemError(error)) throw error;
        },
      );
    },
  };
}

function createCheckpointStore({ checkpointDirectory, scratchDirectory }: Directories): CheckpointStore {
  const getEvaluationDirectory = (key: string): string => join(checkpointDirectory, `${key}.passes`);
  return {
    hash: (text) => computeSha256(BUILD + text),
    find: async (key) => readWithChecksum(join(checkpointDirectory, key))?.toString(),
    async save(key, json) {
      await writeWithChecksum(join(checkpointDirectory, key), json, scratchDirectory);
      rmSync(getEvaluationDirectory(key), { recursive: true, force: true });
    },
    openEvaluationStore: (key, datasetName) =>
      createEvaluationStore(getEvaluationDirectory(key), scratchDirectory, datasetName),
  };
}

/** Returns a storage that reads datasets from files, and keeps its checkpoints in `directories`. */
export function createCheckpointStorage({
  directories,
  bestTrees,
  ...setup
}: StorageSetup): DatasetStorage<FileSource> {
  return {
    ...createFileStorage(setup),
    checkpoints: directories && createCheckpointStore(directories),
    openBestTreeWriter: bestTrees && ((key, datasetName) => openBestTreeWriter(bestTrees, key, datasetName)),
  };
}
