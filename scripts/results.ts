/** Regenerates the pages under `results/` with the built command, for the topics named as arguments or for all topics. */
import { readdirSync } from "node:fs";

/** The names of the scripts in `scripts/results/`. Each script writes its page when it is imported. */
const TOPICS = readdirSync(new URL("results", import.meta.url))
  .filter((file) => file.endsWith(".ts"))
  .map((file) => file.slice(0, -".ts".length));

const requestedTopics = process.argv.slice(2);
const unknownTopic = requestedTopics.find((topic) => !TOPICS.includes(topic));
if (unknownTopic !== undefined || !process.env.AMINOFIT_DATA) {
  console.error(`Usage: AMINOFIT_DATA=DIRECTORY npm run results -- [${TOPICS.join("|")}]...`);
  process.exit(2);
}
for (const topic of requestedTopics.length > 0 ? requestedTopics : TOPICS)
  await import(`./results/${topic}.ts`);
