/** The entry point of the main thread, which must not import the likelihood engine. */
import { render } from "preact";
import { Session } from "./session.ts";
import { App } from "./ui/app.tsx";
import { getSelectedUploads, readDroppedUploads } from "./uploads.ts";

/** The bundled source of `worker/main.ts`, defined by the build. */
declare const WORKER_SOURCE: string;

const script = new Blob([WORKER_SOURCE], { type: "text/javascript" });
const root = document.getElementById("app") as HTMLElement;
const session: Session = new Session(script, () =>
  queueMicrotask(() => render(<App session={session} />, root)),
);

addEventListener("beforeunload", (event) => {
  if (session.hasUnsavedWork) event.preventDefault();
});

// Accept drops on the whole window, because the browser navigates to a file whose drop is not handled.
addEventListener("dragover", (event) => {
  if (!event.dataTransfer?.types.includes("Files")) return;
  event.preventDefault();
  root.classList.add("dragging");
});
addEventListener("dragleave", () => root.classList.remove("dragging"));
addEventListener("drop", (event) => {
  if (!event.dataTransfer?.types.includes("Files")) return;
  event.preventDefault();
  root.classList.remove("dragging");
  const uploads = readDroppedUploads(event.dataTransfer);
  session.addUploads(() => uploads);
});
addEventListener("paste", ({ target, clipboardData }) => {
  if (!clipboardData || (target instanceof Element && target.matches("input[type=text], textarea"))) return;
  const text = clipboardData.getData("text");
  const uploads = getSelectedUploads(clipboardData.files);
  if (uploads.length > 0) session.addUploads(() => uploads);
  else if (text.trim()) session.addPastedText(text);
});
