import type { JSX } from "preact";
import manifest from "../../../package.json" with { type: "json" };
import { formatInteger, formatShortList } from "../../data/text.ts";
import { escapeControlCharacters } from "../../report/formatting.ts";
import type { Session } from "../session.ts";
import { AnalysisPanel } from "./analysis-panel.tsx";
import { DataPanel } from "./data-panel.tsx";
import { findMessageItem, Messages } from "./messages.tsx";
import { ResultsPanel } from "./results-panel.tsx";

function RunBar({ session }: { session: Session }): JSX.Element {
  const { status, validation, missingInputHint, isBusy, items } = session;
  const { validCount = 0, datasetCount = 0 } = validation ?? {};
  const isReady = validCount > 0 && !missingInputHint;
  const errors = session.messages.filter(({ kind }) => kind === "error");
  const invalidPaths = [...new Set(errors.flatMap((error) => findMessageItem(error, items)?.path ?? []))];
  const pathList = invalidPaths.length > 0 ? `, beside ${formatShortList(invalidPaths)}` : "";
  const errorHint = escapeControlCharacters(`Fix the errors marked in red${pathList}.`);
  const hasFailed = session.actionMessages.some(({ kind }) => kind === "error");
  const readyHint =
    datasetCount > 1
      ? `Ready. ${formatInteger(validCount)} of ${formatInteger(datasetCount)} alignments can be analysed.`
      : "Ready.";
  const hint = isBusy ? "Reading…" : (missingInputHint ?? (isReady && !hasFailed ? readyHint : errorHint));
  // Run and Cancel are one button, so that it keeps the keyboard focus.
  return (
    <section class="run" aria-label="Run">
      <div class="run-controls">
        <button
          type="button"
          class={status ? "large" : "large primary"}
          disabled={!status && !isReady}
          onClick={({ detail: clickCount }) => clickCount < 2 && (status ? session.cancel() : session.run())}
        >
          {status ? "Cancel" : "Run"}
        </button>
        {status ? (
          <div class="progress">
            <progress
              key={status.completedFraction === undefined}
              aria-labelledby="status"
              value={status.completedFraction}
            />
            <p id="status" class="help">
              {escapeControlCharacters(status.text)}
            </p>
          </div>
        ) : (
          <p class="help" role="status">
            {hint}
          </p>
        )}
        {validation && !status && (
          <p class="command-line">
            <span class="help">Equivalent command:</span>{" "}
            <code>{escapeControlCharacters(validation.commandLine)}</code>
          </p>
        )}
      </div>
      <Messages messages={session.messages.filter((message) => !findMessageItem(message, items))} />
    </section>
  );
}

export function App({ session }: { session: Session }): JSX.Element {
  const isRunning = session.status !== undefined;
  return (
    <>
      <header>
        <div>
          <h1>
            aminofit <small>{manifest.version}</small>
          </h1>
          <p>
            Which properties of amino acids constrain a protein? Fit models of its evolution, by maximum
            likelihood.
          </p>
          <p class="privacy-note">Your files stay on this computer. The page cannot use the network.</p>
        </div>
      </header>
      <main>
        <fieldset class="steps" disabled={isRunning}>
          <DataPanel session={session} />
          <AnalysisPanel session={session} />
        </fieldset>
        <RunBar session={session} />
        <ResultsPanel session={session} />
      </main>
    </>
  );
}
