/** Settings that depend on the dataset or the models. */
import type { Dataset } from "../data/dataset.ts";
import { formatOptionName, InputError } from "../input-error.ts";
import { parseModel } from "../io/model/model-name.ts";
import { getDataKind, type ModelDefinitions } from "../models/spec.ts";

export const DEFAULT_MODEL = "F81:VPCAGT+FO+G4";

/** Returns `options` with the genetic code that the dataset was prepared under. Throws if `options.code` differs. */
export function withDatasetCode<Options extends ModelDefinitions>(
  { name, code }: Dataset,
  options: Options,
): Options {
  if (code === undefined || options.code === undefined || options.code === code)
    return { ...options, code: options.code ?? code };
  const problem = `${name} was prepared under genetic code ${code}, but the options give ${options.code}.`;
  throw new InputError("option", problem, "Give the code once, to prepareDataset.");
}

/** Returns the kind of data that `modelNames` describe, or protein if there are none. Throws if the models differ in kind. */
export function getRequiredDataKind(
  modelNames: readonly string[],
  definitions: ModelDefinitions,
): Dataset["kind"] {
  const [kind = "protein", otherKind] = new Set(
    modelNames.map((name) => getDataKind(parseModel(name, definitions))),
  );
  if (!otherKind) return kind;
  const problem = "Likelihoods of codon data and of protein data cannot be compared.";
  throw new InputError("model", problem, "Give the two kinds of model in separate runs.");
}

/** Throws unless `threadCount` is a positive integer. */
export function validateThreadCount(threadCount: number): void {
  if (Number.isInteger(threadCount) && threadCount >= 1) return;
  const problem = `${formatOptionName("threads")} cannot be ${threadCount}.`;
  throw new InputError("option", problem, "Give a whole number from 1.");
}
