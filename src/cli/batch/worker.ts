/** The entry point of the CLI's worker threads. */
import { enableCompileCache } from "node:module";
import { Tinypool } from "tinypool";

enableCompileCache();
export default (await import("../program.ts")).createWorkerHandler(Tinypool.workerData);
