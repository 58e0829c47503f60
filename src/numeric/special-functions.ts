/** Re-exports the special functions of Cephes after its WebAssembly module has compiled. */
import { compiled } from "cephes";

export { igam, igamc, igami, incbet, lgam, ndtr, ndtri } from "cephes";

await compiled;
