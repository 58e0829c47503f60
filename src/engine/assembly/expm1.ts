/** exp(x) − 1 on SIMD lanes: with x = n ln 2 + r, it is 2ⁿ expm1(r) + (2ⁿ − 1), and expm1(r) is a Taylor polynomial. */
import { IS_DOUBLE, multiplyAdd, REAL_BYTES, rowBytes, splatReal } from "./matrix";

/** 1/k! for k = 1 to 13. For |r| ≤ ln 2 / 2, the truncation error at DEGREE is below the rounding error. */
const COEFFICIENTS = memory.data<Real>([
  1.0, 0.5, 0.16666666666666666, 0.041666666666666664, 0.008333333333333333, 0.001388888888888889,
  0.0001984126984126984, 0.0000248015873015873, 0.0000027557319223985893, 2.755731922398589e-7,
  2.505210838544172e-8, 2.08767569878681e-9, 1.6059043836821613e-10,
]);
const DEGREE: usize = IS_DOUBLE ? 13 : 7;
/** Below this argument, the result rounds to −1. */
const MIN_ARGUMENT: f64 = -40;
/** ln 2 is split so that n × LN2_HIGH is exact. */
const LN2_HIGH: f64 = 0.693359375;
const LN2_LOW: f64 = -2.1219444005469057e-4;
/** Adding this to a real rounds it to an integer n, and leaves the biased exponent of 2ⁿ in the lowest bits. */
const EXPONENT_OFFSET: f64 = IS_DOUBLE ? 6755399441055744.0 + 1023 : 12582912.0 + 127;

/** Sets each entry of the row `out` to expm1 of `factor` × that entry of `row`. The products must be below 1. */
export function computeExpm1Row(out: usize, row: usize, factor: f64): void {
  const exponentOffset = splatReal(EXPONENT_OFFSET);
  for (let offset: usize = 0; offset < rowBytes; offset += 16) {
    const product = v128.mul<Real>(v128.load(row + offset), splatReal(factor));
    const x = v128.pmax<Real>(product, splatReal(MIN_ARGUMENT));
    const shifted = multiplyAdd(x, splatReal(Math.LOG2E), exponentOffset);
    const n = v128.sub<Real>(shifted, exponentOffset);
    const r = multiplyAdd(n, splatReal(-LN2_LOW), multiplyAdd(n, splatReal(-LN2_HIGH), x));
    let polynomial = v128.load_splat<Real>(COEFFICIENTS + (DEGREE - 1) * REAL_BYTES);
    for (let k = DEGREE - 1; k > 0; k--)
      polynomial = multiplyAdd(polynomial, r, v128.load_splat<Real>(COEFFICIENTS + (k - 1) * REAL_BYTES));
    const power = IS_DOUBLE ? i64x2.shl(shifted, 52) : i32x4.shl(shifted, 23);
    const powerMinusOne = v128.sub<Real>(power, splatReal(1));
    v128.store(out + offset, multiplyAdd(power, v128.mul<Real>(polynomial, r), powerMinusOne));
  }
}
