/** The entry point of the library's workers. */
import { setImmediate } from "node:timers/promises";
import { TASKS } from "../analyses/registry.ts";
import { MEMORY_STORAGE } from "../runtime/task-runner.ts";
import { createMessageHandler } from "../runtime/worker.ts";

export default createMessageHandler(MEMORY_STORAGE, TASKS, setImmediate);
