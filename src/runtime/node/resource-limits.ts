/** The resource limits of this process: the minimum of the hardware's and those set by cgroups, Slurm and ulimit. */
import * as fs from "node:fs";
import * as os from "node:os";
import { dirname } from "node:path";
import { clamp } from "../../numeric/vectors.ts";

/** The files and environment variables that state the limits. Tests provide a mock. */
interface System {
  /** Returns an empty string for a missing file. */
  read: (path: string) => string;
  env: Readonly<Record<string, string | undefined>>;
}

const CURRENT_SYSTEM: System = {
  read: (path) => (fs.existsSync(path) ? fs.readFileSync(path, "utf8") : ""),
  env: process.env,
};

/** Parses a resource limit. An absent value, "max", "unlimited", −1 and 0 all give Infinity. */
const parseLimit = (text: string | undefined): number => (Number(text) > 0 ? Number(text) : Infinity);

/** Returns the limit of `ulimit -v` in bytes, or Infinity. */
export function getAddressSpaceLimit({ read }: System = CURRENT_SYSTEM): number {
  return parseLimit(/^Max address space +(\d+)/m.exec(read("/proc/self/limits"))?.[1]);
}

/** Lists the directories of this process's cgroup and its ancestors, in cgroups v2 and under v1's `controller`. */
function listCgroupDirectories({ read }: System, controller: string): string[] {
  return read("/proc/self/cgroup")
    .split("\n")
    .flatMap((line) => {
      const [, controllers, cgroupPath] = /^\d+:([^:]*):(\/.*)$/.exec(line) ?? [];
      if (!cgroupPath || (controllers !== "" && !controllers.split(",").includes(controller))) return [];
      const paths = [cgroupPath];
      while (paths[0] !== "/") paths.unshift(dirname(paths[0]));
      return paths.map(
        (path) => `/sys/fs/cgroup${controllers && `/${controller}`}${path.replace(/\/$/, "")}`,
      );
    });
}

/** Returns the number of cores that cgroups and Slurm allow, rounded down to at least 1, or Infinity. */
export function getCoreLimit(system: System = CURRENT_SYSTEM): number {
  const { read, env } = system;
  const quotas = listCgroupDirectories(system, "cpu").map((directory) => {
    const text =
      read(`${directory}/cpu.max`) ||
      `${read(`${directory}/cpu.cfs_quota_us`)} ${read(`${directory}/cpu.cfs_period_us`)}`;
    const [quota, period] = text.trim().split(/\s+/);
    return parseLimit(quota) / (Number(period) || 1);
  });
  const slurmLimit = parseLimit(env.SLURM_CPUS_PER_TASK ?? env.SLURM_CPUS_ON_NODE);
  return Math.max(1, Math.floor(Math.min(slurmLimit, ...quotas)));
}

/** Returns the memory in bytes that cgroups and Slurm allow, or Infinity. Slurm's variables are in MiB. */
export function getMemoryLimit(system: System = CURRENT_SYSTEM): number {
  const { read, env } = system;
  const cpuCount = Number(env.SLURM_CPUS_PER_TASK ?? env.SLURM_CPUS_ON_NODE ?? 1);
  const limits = listCgroupDirectories(system, "memory").flatMap((directory) =>
    ["memory.max", "memory.limit_in_bytes"].map((file) => parseLimit(read(`${directory}/${file}`))),
  );
  return Math.min(
    2 ** 20 * parseLimit(env.SLURM_MEM_PER_NODE),
    2 ** 20 * parseLimit(env.SLURM_MEM_PER_CPU) * cpuCount,
    ...limits,
  );
}

/** The bytes of address space that Node reserves for each thread, and once for the process. */
const THREAD_ADDRESS_BYTES = 1e9;
const PROCESS_ADDRESS_BYTES = 0.5e9;
/** WebAssembly kernels per thread: one for site blocks, one for tree search, and one on the main thread for that search. */
const KERNELS_PER_THREAD = 3;

/** Returns the bytes that one kernel's memory may grow to under `ulimit -v`. It reserves that address space at once. */
export function getKernelMemoryLimit(system: System = CURRENT_SYSTEM): number {
  const addressSpace = getAddressSpaceLimit(system);
  const singleThreadBytes =
    (addressSpace - PROCESS_ADDRESS_BYTES - THREAD_ADDRESS_BYTES) / KERNELS_PER_THREAD;
  return clamp(Math.min(addressSpace / 10, singleThreadBytes), 50e6, 1.5e9);
}

/**
 * Returns `requestedCount`, or else the number of usable cores, reduced until `sharedBytes` plus
 * `bytesPerThread` for each thread fit in memory.
 */
export function getMaxThreadCount(
  requestedCount: number | undefined,
  bytesPerThread: number,
  system: System = CURRENT_SYSTEM,
  sharedBytes = 0,
): number {
  // macOS counts its file cache as memory in use.
  const freeBytes = process.platform === "darwin" ? os.totalmem() / 2 : os.freemem();
  const maxCountByMemory = (Math.min(freeBytes, getMemoryLimit(system)) - sharedBytes) / bytesPerThread;
  const maxCountByAddressSpace =
    (getAddressSpaceLimit(system) - PROCESS_ADDRESS_BYTES) /
    (THREAD_ADDRESS_BYTES + KERNELS_PER_THREAD * getKernelMemoryLimit(system) + bytesPerThread);
  const threadCount = requestedCount ?? Math.min(os.availableParallelism(), getCoreLimit(system));
  return Math.max(1, Math.floor(Math.min(threadCount, maxCountByMemory, maxCountByAddressSpace)));
}
