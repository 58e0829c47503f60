import { defineConfig } from "vitest/config";

/** `npm run test:slow` runs these, so that `npm test` takes under two minutes on two cores. */
const SLOW_TESTS = [
  "test/{real-data,external}/*.test.ts",
  "test/{manual,scripts}.test.ts",
  "test/analyses/{claims,classes,contrast,fit,matrices,selection-claims,topology-tests,uncertainty}.test.ts",
  "test/analyses/{amp-observed,contrast-statistics,select-profiles,sites,topology-rejection}.test.ts",
  "test/cli/{amp,batch,classes,compare,contrast,folders,loading,matrices,memory,mixtures}.test.ts",
  "test/cli/{output,output-conflicts,printed-commands,released,resuming,running,sites,usage}.test.ts",
  "test/fitting/{mixtures,peaks}.test.ts",
  "test/library/{results,threads}.test.ts",
  "test/likelihood/{classes,engine}.test.ts",
  "test/search/{infer-tree,nni}.test.ts",
];

export default defineConfig({
  test: {
    testTimeout: 300_000,
    maxWorkers: "100%",
    projects: [
      { extends: true, test: { name: "quick", include: ["test/**/*.test.ts"], exclude: SLOW_TESTS } },
      { extends: true, test: { name: "slow", include: SLOW_TESTS } },
    ],
  },
});
