/** Declarations for cephes. The package has its own types, but its `exports` map does not expose them. */
declare module "cephes" {
  export const compiled: Promise<void>;
  /** The regularised lower incomplete gamma function. */
  export function igam(shape: number, x: number): number;
  /** The regularised upper incomplete gamma function, and its inverse. */
  export function igamc(shape: number, x: number): number;
  export function igami(shape: number, upperTail: number): number;
  /** The log-gamma function, ln Γ(x). */
  export function lgam(x: number): number;
  /** The regularised incomplete beta function. */
  export function incbet(a: number, b: number, x: number): number;
  /** The standard normal distribution function, and its inverse. */
  export function ndtr(z: number): number;
  export function ndtri(p: number): number;
}
