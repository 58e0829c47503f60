/** The CLI's entry point. It loads no WebAssembly until it has checked the limit on address space (`ulimit -v`). */
import { existsSync } from "node:fs";
import { getAddressSpaceLimit, getKernelMemoryLimit } from "../runtime/node/resource-limits.ts";

/** A Node startup flag that stops each WebAssembly memory from reserving 10 GB of address space, but slows execution. */
const SMALL_RESERVATION_FLAG = "--disable-wasm-trap-handler";

/** Returns a child's `stdio`: descriptors 0 to 2, and any that a path in `argv` names, as the shell's `<(…)` does. */
function listInheritedDescriptors(argv: readonly string[]): (number | "ignore")[] {
  const namedDescriptors = argv.map((argument) =>
    Number(/\/(?:dev|proc\/self)\/fd\/(\d{1,3})$/.exec(argument)?.[1] ?? 0),
  );
  const inherited = [
    0,
    1,
    2,
    ...namedDescriptors.filter((descriptor) => existsSync(`/proc/self/fd/${descriptor}`)),
  ];
  return Array.from({ length: Math.max(...inherited) + 1 }, (_, i) => (inherited.includes(i) ? i : "ignore"));
}

/** Reruns the command in a child process with `SMALL_RESERVATION_FLAG`, and forwards signals and the exit status. */
async function respawnProcess(): Promise<void> {
  const { spawn } = await import("node:child_process");
  const memoryLimitFlag = `--wasm-max-mem-pages=${Math.floor(getKernelMemoryLimit() / 65536)}`;
  const argv = [SMALL_RESERVATION_FLAG, memoryLimitFlag, ...process.execArgv, ...process.argv.slice(1)];
  const child = spawn(process.execPath, argv, { stdio: listInheritedDescriptors(argv) });
  const signals = ["SIGINT", "SIGTERM", "SIGHUP"] as const;
  for (const signal of signals) process.on(signal, () => child.kill(signal));
  child.on("exit", (status, signal) => {
    process.exitCode = status ?? 1;
    if (signal) process.removeAllListeners(signal).kill(process.pid, signal);
  });
}

if (getAddressSpaceLimit() < Infinity && !process.execArgv.includes(SMALL_RESERVATION_FLAG))
  await respawnProcess();
else await (await import("./program.ts")).main(process.argv.slice(2));
