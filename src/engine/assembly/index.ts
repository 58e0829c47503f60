/** The exports of the double-precision kernel. `BlockExports` in `../kernel.ts` documents those for blocks. */
export { computeBlockLnL, setBlock } from "./block";
export { computeBlockGradient } from "./gradient";
export * from "./search-exports";
export { evaluateSiteBlock, setSiteBlock } from "./site-block";
export { initialiseSiteSystems, writeSiteEigenSystem } from "./site-system";
