import type { JSX } from "preact";
import { useRef, useState } from "preact/hooks";
import { escapeControlCharacters } from "../../report/formatting.ts";
import { type Message, ROLES, type Role } from "../protocol.ts";
import { getFieldOptions, INPUT_FIELD_KEYS, isUsed, type UploadItem } from "../questions.ts";
import type { Session } from "../session.ts";
import { getSelectedUploads } from "../uploads.ts";
import { Field } from "./analysis-panel.tsx";
import { findMessageItem, Messages } from "./messages.tsx";

/** The maximum number of uploads that the list shows without a scroll bar. */
const MAX_UNSCROLLED_ITEMS = 12;

const isRoleAllowed = (role: string, { isDirectory }: UploadItem): boolean =>
  isDirectory
    ? role.split(" ").every((key) => ["alignment", "test", "tree", "siteClasses", "other"].includes(key))
    : !role.endsWith(" tree");

/** Moves the keyboard focus to the Data heading. Call it when the focused button is about to be removed. */
const focusHeading = (): void => document.getElementById("data")?.focus({ preventScroll: true });

function removeItems(session: Session, items: readonly UploadItem[]): void {
  session.removeItems(items);
  focusHeading();
}

export function DataPanel({ session }: { session: Session }): JSX.Element {
  const [pastedText, setPastedText] = useState<string>();
  const { items, metadata } = session;
  const messagesByItem = Map.groupBy(session.messages, (message) => findMessageItem(message, items));
  const fieldOptions = getFieldOptions(session.question, session.options);
  const inputOptions = fieldOptions.filter(({ key }) => INPUT_FIELD_KEYS.includes(key));
  return (
    <section aria-labelledby="data">
      <h2 id="data" tabIndex={-1}>
        Data
      </h2>
      <div class="drop-zone">
        <p>Drop alignments, trees, tables or a saved result.</p>
        <div class="buttons">
          <FilePicker session={session} label="Choose files" />
          <FilePicker session={session} label="Choose a directory" isDirectory />
          <button
            type="button"
            aria-expanded={pastedText !== undefined}
            onClick={() => setPastedText(pastedText === undefined ? "" : undefined)}
          >
            Paste text
          </button>
        </div>
        <p class="help">
          FASTA, PHYLIP, NEXUS, Clustal, Stockholm, Newick, CSV and more. With no tree, one is inferred.
        </p>
      </div>
      {pastedText !== undefined && (
        <div class="field">
          <label for="pasted">An alignment, a tree or a table</label>
          <textarea
            id="pasted"
            rows={6}
            wrap="off"
            spellcheck={false}
            onInput={({ currentTarget }) => setPastedText(currentTarget.value)}
          />
          <button
            type="button"
            disabled={pastedText.trim() === ""}
            onClick={() => {
              session.addPastedText(pastedText);
              setPastedText(undefined);
              focusHeading();
            }}
          >
            Add this text
          </button>
        </div>
      )}
      <div class="examples" role="group" aria-label="Examples">
        <span class="help">Or an example:</span>
        {metadata?.examples.map((example) => (
          <button
            key={example.title}
            type="button"
            class="link"
            onClick={() =>
              (!session.hasUserFiles || confirm("Replace your files with the example?")) &&
              session.loadExample(example)
            }
          >
            {example.title}
          </button>
        ))}
      </div>
      {items.length > 0 && (
        <>
          <ul class={items.length > MAX_UNSCROLLED_ITEMS ? "items scrollable" : "items"} aria-label="Files">
            {items.map((item) => (
              <UploadRow key={item.path} item={item} messages={messagesByItem.get(item)} session={session} />
            ))}
          </ul>
          {items.length > 1 && (
            <button type="button" class="link" onClick={() => removeItems(session, items)}>
              Remove all
            </button>
          )}
          {inputOptions.map((option) => (
            <Field key={option.key} option={option} session={session} />
          ))}
        </>
      )}
    </section>
  );
}

interface FilePickerProps {
  session: Session;
  label: string;
  isDirectory?: boolean;
}

function FilePicker({ session, label, isDirectory }: FilePickerProps): JSX.Element {
  const input = useRef<HTMLInputElement>(null);
  return (
    <>
      <button type="button" onClick={() => input.current?.click()}>
        {label}
      </button>
      <input
        ref={input}
        type="file"
        hidden
        {...(isDirectory ? { webkitdirectory: true } : { multiple: true })}
        onChange={({ currentTarget }) => {
          const uploads = getSelectedUploads(currentTarget.files ?? []);
          session.addUploads(() => uploads);
          // Reset the value, so that selecting the same file again fires a change event.
          currentTarget.value = "";
        }}
      />
    </>
  );
}

interface UploadRowProps {
  item: UploadItem;
  messages?: readonly Message[];
  session: Session;
}

function UploadRow({ item, messages = [], session }: UploadRowProps): JSX.Element {
  const name = escapeControlCharacters(item.isDirectory ? `${item.path}/` : item.path);
  const roles = Object.entries(ROLES).filter(([role]) => isRoleAllowed(role, item));
  return (
    <li>
      <div class="item">
        <div>
          <strong>{name}</strong>
          <p class="help">
            {escapeControlCharacters(item.summary)}
            {!isUsed(item, session.question, session.options, session.fields) && (
              <em>. Not used for this question</em>
            )}
          </p>
        </div>
        <select
          aria-label={`Role of ${name}`}
          value={item.role}
          onChange={({ currentTarget }) => session.setRole(item, currentTarget.value as Role)}
        >
          {roles.map(([role, label]) => (
            <option key={role} value={role}>
              {label}
            </option>
          ))}
        </select>
        <button
          type="button"
          class="remove"
          aria-label={`Remove ${name}`}
          onClick={() => removeItems(session, [item])}
        >
          ×
        </button>
      </div>
      <Messages messages={messages} isInDirectory={item.isDirectory} />
    </li>
  );
}
