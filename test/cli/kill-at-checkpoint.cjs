/**
 * Preloaded into the command. Kills the process when a thread has written KILL_AT files whose paths match KILL_PATTERN,
 * by default checkpointed evaluations. With KILL_IN_WORKER, the main thread never kills it. The last 64 characters of
 * each path, which are a checkpoint's key, are appended to any CHECKPOINT_LOG.
 */
const fs = require("node:fs");
const { isMainThread } = require("node:worker_threads");

const { CHECKPOINT_LOG, KILL_AT, KILL_IN_WORKER, KILL_PATTERN = "\\.passes.\\w+$" } = process.env;
const { renameSync } = fs;
let savedCount = 0;

fs.renameSync = (from, to) => {
  renameSync(from, to);
  if (!new RegExp(KILL_PATTERN).test(to)) return;
  if (CHECKPOINT_LOG) fs.appendFileSync(CHECKPOINT_LOG, `${to.slice(-64)}\n`);
  if (++savedCount === Number(KILL_AT) && !(KILL_IN_WORKER && isMainThread))
    process.kill(process.pid, "SIGKILL");
};
require("node:module").syncBuiltinESMExports();
