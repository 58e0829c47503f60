import type { JSX } from "preact";
import { useEffect, useRef } from "preact/hooks";
import { escapeControlCharacters } from "../../report/formatting.ts";
import type { ResultEntry, Session } from "../session.ts";

function downloadBlob(blob: Blob, name: string): void {
  const href = URL.createObjectURL(blob);
  Object.assign(document.createElement("a"), { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

/** Resizes the iframe to the height of its report, so that the page has one scroll bar. */
function onReportLoad({ currentTarget: frame }: { currentTarget: HTMLIFrameElement }): void {
  const { body } = frame.contentDocument as Document;
  new ResizeObserver(() => frame.style.setProperty("height", `${body.scrollHeight + 2}px`)).observe(body);
  // The `dragging` class disables pointer events, so that the iframe does not navigate to a dropped file.
  body.addEventListener("dragenter", () => frame.closest("#app")?.classList.add("dragging"));
}

export function ResultsPanel({ session }: { session: Session }): JSX.Element | null {
  const { results, selectedResult } = session;
  const heading = useRef<HTMLHeadingElement>(null);
  useEffect(() => {
    heading.current?.focus({ preventScroll: true });
    heading.current?.scrollIntoView();
  }, [results.length]);
  if (!selectedResult) return null;
  const selectedIndex = results.indexOf(selectedResult);
  const createSaveHandler = (blob: Blob, name: string) => (): void => {
    downloadBlob(blob, name);
    session.markSaved(selectedResult);
  };
  const formatLabel = ({ title, isSaved }: ResultEntry, i: number): string =>
    `${i + 1}. ${escapeControlCharacters(title)}${isSaved ? "" : " (not saved)"}`;
  return (
    <section class="results" aria-labelledby="result">
      <h2 id="result" ref={heading} tabIndex={-1}>
        Result
      </h2>
      <div class="buttons">
        {results.length > 1 && (
          <select
            aria-label="Displayed result"
            value={selectedIndex}
            onChange={({ currentTarget }) => session.selectResult(results[currentTarget.selectedIndex])}
          >
            {results.map((result, i) => (
              <option key={i} value={i}>
                {formatLabel(result, i)}
              </option>
            ))}
          </select>
        )}
        <button
          type="button"
          class="primary"
          onClick={createSaveHandler(selectedResult.zip, `aminofit-${selectedIndex + 1}.zip`)}
        >
          Download everything
        </button>
        <button
          type="button"
          onClick={() => downloadBlob(new Blob([selectedResult.html], { type: "text/html" }), "report.html")}
        >
          report.html
        </button>
        <button type="button" onClick={createSaveHandler(selectedResult.json, "result.json")}>
          result.json
        </button>
        {!selectedResult.isSaved && <span class="help">This result is not saved yet.</span>}
      </div>
      <p class="command-line">
        <span class="help">From:</span> <code>{escapeControlCharacters(selectedResult.origin)}</code>
      </p>
      <iframe
        key={selectedIndex}
        title="Report"
        sandbox="allow-same-origin"
        srcdoc={selectedResult.html}
        onLoad={onReportLoad}
      />
    </section>
  );
}
