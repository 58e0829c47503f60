/** The optimiser's coordinates: one vector, with a slice for each parameter block that has a transform. */
import {
  type BlockValues,
  type FixedParameters,
  isScalar,
  type ParameterBlock,
  type ParameterBounds,
  type ScalarParameter,
} from "../../models/parameters.ts";
import type { Transform } from "../../models/transforms.ts";
import type { Bounds } from "../../numeric/lbfgs.ts";

/** A block's coordinates have the indexes from `offset` up to, but excluding, `end`. */
interface Slice {
  id: string;
  transform: Transform;
  offset: number;
  end: number;
}

/** Returns the coordinates of a scalar parameter's two bounds, in increasing order. */
export function getCoordinateBounds({ bounds: [lower, upper], curve }: ScalarParameter): ParameterBounds {
  // At exactly zero, the derivative with respect to a proportion can overflow.
  const [a, b] = [curve.toCoordinate(lower || 1e-8), curve.toCoordinate(upper)];
  return a < b ? [a, b] : [b, a];
}

export class Coordinates {
  readonly slices: readonly Slice[];
  readonly scalars: readonly ScalarParameter[];
  readonly size: number;
  /** The largest change of each coordinate in one step. */
  readonly maxStep: Float64Array;
  /** The initial values of every parameter block. A block without coordinates is constant at these values. */
  readonly start: BlockValues;
  readonly #offsets: ReadonlyMap<string, number>;

  constructor(blocks: readonly ParameterBlock[]) {
    let size = 0;
    this.slices = blocks.flatMap(({ id, transform, start }) =>
      transform ? [{ id, transform, offset: size, end: (size += start.length) }] : [],
    );
    this.#offsets = new Map(this.slices.map(({ id, offset }) => [id, offset]));
    this.scalars = blocks.filter(isScalar);
    this.size = size;
    this.maxStep = new Float64Array(size);
    for (const { transform, offset, end } of this.slices) this.maxStep.fill(transform.maxStep, offset, end);
    this.start = Object.fromEntries(blocks.map(({ id, start }) => [id, start]));
  }

  /** The index of the first coordinate of block `id`, or −1 if it has none. */
  indexOf(id: string): number {
    return this.#offsets.get(id) ?? -1;
  }

  /** Returns the bounds of each scalar's coordinate. The two bounds are equal for the scalars in `fixed`. */
  getBounds(fixed: FixedParameters): Bounds {
    const getLimits = (scalar: ScalarParameter): ParameterBounds => {
      if (!(scalar.id in fixed)) return getCoordinateBounds(scalar);
      const u = scalar.curve.toCoordinate(fixed[scalar.id]);
      return [u, u];
    };
    return new Map(this.scalars.map((scalar) => [this.indexOf(scalar.id), getLimits(scalar)]));
  }

  /** Returns the coordinates of `values`. A block that is missing or has the wrong length takes its initial values. */
  fromValues(values: Partial<BlockValues>): Float64Array {
    return this.#concatenate(({ id, transform, offset, end }) =>
      transform.toCoordinates(values[id]?.length === end - offset ? values[id] : this.start[id]),
    );
  }

  /** Splits `x` into the coordinates of each parameter block, keyed by block id. */
  split(x: Float64Array): BlockValues {
    return Object.fromEntries(this.slices.map(({ id, offset, end }) => [id, x.slice(offset, end)]));
  }

  toValues(x: Float64Array): BlockValues {
    const values = { ...this.start };
    for (const { id, transform, offset, end } of this.slices)
      values[id] = transform.toValues(x.slice(offset, end));
    return values;
  }

  /** Converts `valueGradient`, ∂lnL/∂values, to ∂lnL/∂x by the chain rule. */
  transformGradient(x: Float64Array, values: BlockValues, valueGradient: BlockValues): Float64Array {
    return this.#concatenate(({ id, transform, offset, end }) =>
      transform.pullBack(x.slice(offset, end), values[id], valueGradient[id]),
    );
  }

  /** Returns a copy of `x` with every square-root coordinate non-negative, so that different fits can be compared. */
  withPositiveRoots(x: Float64Array): Float64Array {
    const positive = x.slice();
    for (const { transform, offset, end } of this.slices)
      if (transform.isSquare) for (let i = offset; i < end; i++) positive[i] = Math.abs(x[i]);
    return positive;
  }

  #concatenate(getEntries: (slice: Slice) => Float64Array): Float64Array {
    const x = new Float64Array(this.size);
    for (const slice of this.slices) x.set(getEntries(slice), slice.offset);
    return x;
  }
}
