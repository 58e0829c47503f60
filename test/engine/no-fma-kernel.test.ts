import { expect, it, vi } from "vitest";
import { createRandom } from "../../src/numeric/random.ts";
import { createTestDataset, generateRandomTree } from "../support/random-case.ts";

it("the kernel without fused multiply-add gives the same fit on an inferred tree", async () => {
  const tree = generateRandomTree(9, createRandom(3), () => 0.2);
  const fitWithKernel = async (hasFma) => {
    vi.resetModules();
    const validate = vi.spyOn(WebAssembly, "validate").mockReturnValue(hasFma);
    const { fit, simulate } = await import("../../src/index.ts");
    const alignment = simulate(tree, { model: "LG:V{1}+G4{0.7}", sites: 300 });
    const { fits } = await fit(
      { ...createTestDataset(alignment, tree), topologies: [] },
      { models: ["LG:V"] },
    );
    expect(validate).toHaveBeenCalled();
    validate.mockRestore();
    return fits[0];
  };
  const [withFma, withoutFma] = [await fitWithKernel(true), await fitWithKernel(false)];
  expect(withoutFma.lnL).toBeCloseTo(withFma.lnL, 6);
  expect(withoutFma.standardErrors.V).toBeCloseTo(withFma.standardErrors.V, 4);
});
