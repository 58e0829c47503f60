/** The entry point of every worker. The first worker handles the page's requests, and starts a pool of other workers. */
import { expose } from "comlink";
import { config } from "zod";
import { EXAMPLES, resolveExamplePaths } from "../../analyses/examples.ts";
import { DATASET_ANALYSES, TASKS } from "../../analyses/registry.ts";
import { listFlags } from "../../input/arguments.ts";
import { createFileStorage, type FileSetup } from "../../input/file-storage.ts";
import { describeOption } from "../../input/option.ts";
import { createMessageHandler, type WorkerMessage } from "../../runtime/worker.ts";
import type { AnalysisMetadata, FileMap } from "../protocol.ts";
import { openSavedResult, runRequest, validateRequest } from "./commands.ts";
import { inspectUpload } from "./file-detection.ts";
import { mountFiles } from "./file-system.ts";
import { type PoolWorker, yieldToEventLoop } from "./platform.ts";

/** The text of each example file, by its path under `fixtures/examples`. Defined by the build. */
declare const EXAMPLE_TEXTS: Readonly<Record<string, string>>;

// The content security policy forbids `eval`, which zod's JIT compiler uses.
config({ jitless: true });

function getMetadata(): AnalysisMetadata {
  const options = DATASET_ANALYSES.map((analysis) => [
    analysis.name,
    listFlags(analysis).map((option) => {
      const { flag: key, alias, isSwitch, isRepeated, isList, choices } = option;
      const description = describeOption(option);
      return { key, alias, isSwitch, isRepeated, description, choices: isList ? undefined : choices };
    }),
  ]);
  const questions = DATASET_ANALYSES.flatMap(({ name, questions = {} }) =>
    Object.entries(questions).map(([id, question]) => [id, { ...question, command: name }]),
  );
  const examples = Object.values(EXAMPLES).map(({ title, command, ...example }) => {
    const contents = new Map<string, File>();
    const args = resolveExamplePaths(example, (path) => {
      const name = path.slice(path.indexOf("/") + 1);
      contents.set(name, new File([EXAMPLE_TEXTS[path]], name));
      return name;
    });
    return { title, command, ...args, contents };
  });
  return { options: Object.fromEntries(options), questions: Object.fromEntries(questions), examples };
}

let messageHandler: ReturnType<typeof createMessageHandler>;

const api = {
  getMetadata,
  inspectUpload,
  validateRequest,
  runRequest,
  openSavedResult,
  initialise(contents: FileMap, setup: FileSetup): void {
    mountFiles(contents);
    messageHandler = createMessageHandler(createFileStorage(setup), TASKS, yieldToEventLoop);
  },
  handleMessage: (message: WorkerMessage): Promise<unknown> => messageHandler(message),
};
export type WorkerApi = typeof api;

expose(api satisfies PoolWorker);
postMessage("ready");
