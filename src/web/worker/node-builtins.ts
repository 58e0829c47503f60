/** Shims for what fast-csv uses of Node's `util`, `fs` and `process`. The build aliases those modules to this one. */
export { Buffer } from "buffer";

/** Schedules `task` as a microtask, because `setTimeout` would delay each table row by 4 ms. */
export const nextTick = <Args extends unknown[]>(task: (...args: Args) => void, ...args: Args): void =>
  queueMicrotask(() => task(...args));

export const setImmediate = nextTick;

export const promisify =
  <Input>(write: (input: Input, callback: (error?: Error) => void) => void) =>
  (input: Input): Promise<void> =>
    new Promise((resolve, reject) => write(input, (error) => (error ? reject(error) : resolve())));
