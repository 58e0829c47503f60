/** The code of the CLI's main thread and workers, which each imports after enabling the compile cache. */
import { setImmediate } from "node:timers/promises";
import { TASKS } from "../analyses/registry.ts";
import { createMessageHandler, type MessageHandler } from "../runtime/worker.ts";
import { createCheckpointStorage, type StorageSetup } from "./checkpoints.ts";

export { main } from "./main.ts";

export const createWorkerHandler = (setup: StorageSetup): MessageHandler =>
  createMessageHandler(createCheckpointStorage(setup), TASKS, setImmediate);
