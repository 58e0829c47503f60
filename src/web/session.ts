/** The state of the page, and the actions that change it. The components in `ui/` only render it. */
import { proxy } from "comlink";
import {
  type AnalysisMetadata,
  type CommandRequest,
  type Message,
  type OptionMetadata,
  type RenderedResult,
  ROLES,
  type Role,
  type RunResponse,
  type RunStatus,
  type Upload,
  type ValidationResult,
} from "./protocol.ts";
import {
  buildCommandRequest,
  collectFiles,
  type FieldValues,
  filterByRole,
  guessQuestion,
  INPUT_FIELD_KEYS,
  type UploadItem,
} from "./questions.ts";
import { createFileUpload } from "./uploads.ts";
import type { WorkerApi } from "./worker/main.ts";
import { startWorkerClient, type WorkerClient } from "./worker-client.ts";

export interface ResultEntry extends RenderedResult {
  /** The command line that reproduces the result, or the path that it was opened from. */
  origin: string;
  /** Whether the user has downloaded or uploaded this result's `result.json`. */
  isSaved: boolean;
}

const createWarning = (text: string, ...files: string[]): Message => ({ kind: "warning", text, files });

export class Session {
  private readonly script: Blob;
  private readonly onChange: () => void;
  metadata?: AnalysisMetadata;
  items: UploadItem[] = [];
  validation?: ValidationResult;
  /** The errors and warnings of the last action. */
  actionMessages: Message[] = [];
  /** The progress of the current run, or undefined if no run is in progress. */
  status?: RunStatus;
  results: ResultEntry[] = [];
  selectedResult?: ResultEntry;
  #selectedQuestionId?: string;
  /** Form field values, stored separately per question id. The file-parsing options are shared, under the key `input`. */
  #fields: Partial<Record<string, FieldValues>> = {};
  /** The request that `validation` describes. */
  #request?: CommandRequest;
  #isExample = false;
  #worker: WorkerClient<WorkerApi>;
  /** Serialises actions, because the worker mounts one set of files at a time. */
  #actionQueue = Promise.resolve();
  #pendingActionCount = 0;
  #changeCount = 0;
  #runCount = 0;

  constructor(script: Blob, onChange: () => void) {
    this.script = script;
    this.onChange = onChange;
    this.#worker = startWorkerClient(script);
    this.#applyChange(async () => {
      this.metadata = await this.#worker.call((api) => api.getMetadata());
    });
  }

  get questionId(): string {
    return this.#selectedQuestionId ?? guessQuestion(this.items);
  }

  /** The title, help text and command of the selected analysis. All are empty until `metadata` has loaded. */
  get question(): AnalysisMetadata["questions"][string] {
    return this.metadata?.questions[this.questionId] ?? { title: "", help: "", command: "" };
  }

  get options(): OptionMetadata[] {
    return this.metadata?.options[this.question.command] ?? [];
  }

  get fields(): FieldValues {
    return { ...this.#fields.input, ...this.#fields[this.questionId] };
  }

  get hasUserFiles(): boolean {
    return this.items.length > 0 && !this.#isExample;
  }

  get isBusy(): boolean {
    return this.#pendingActionCount > 0;
  }

  /** A hint that names the input that must be added before a run, or undefined if none is missing. */
  get missingInputHint(): string | undefined {
    const { needsSeveral } = this.question;
    return (
      this.#missingFileHint ??
      (needsSeveral && this.validation?.datasetCount === 1 ? "Add more alignments to compare." : undefined)
    );
  }

  /** A hint that names a missing file without which the request cannot be validated. */
  get #missingFileHint(): string | undefined {
    if (filterByRole(this.items, "alignment").length === 0) return "Add an alignment, or load an example.";
    const [role, hint] = this.question.requiredRole ?? [];
    return role && filterByRole(this.items, role).length === 0 ? hint : undefined;
  }

  /** All messages, deduplicated: errors by text, and warnings by files and text. */
  get messages(): Message[] {
    const messages = [
      ...this.items.flatMap(({ messages }) => messages),
      ...(this.validation?.messages ?? []),
      ...this.actionMessages,
    ];
    const getKey = ({ kind, files, text }: Message): string => (kind === "error" ? text : files + text);
    return [...new Map(messages.map((message) => [getKey(message), message])).values()];
  }

  /** Whether a run is in progress or a result is unsaved. */
  get hasUnsavedWork(): boolean {
    return this.status !== undefined || this.results.some(({ isSaved }) => !isSaved);
  }

  /** Adds the result of `getUploads`. An upload replaces the item with the same path. */
  addUploads(getUploads: () => readonly Upload[] | Promise<readonly Upload[]>): void {
    if (this.status) {
      this.actionMessages = [createWarning("Nothing was added. Wait for the run, or cancel it.")];
      return this.onChange();
    }
    this.#applyChange(async () => {
      const uploads = await getUploads();
      const paths = [...collectFiles([...this.items, ...uploads]).keys()];
      this.#isExample = false;
      for (const upload of uploads) await this.#inspectAndAdd(upload, paths);
    });
  }

  addPastedText(text: string): void {
    this.addUploads(() => {
      let number = 1;
      while (this.items.some(({ path }) => path === `pasted-${number}.txt`)) number++;
      return [createFileUpload(new File([text], `pasted-${number}.txt`))];
    });
  }

  setRole(item: UploadItem, role: Role): void {
    this.#applyChange(() => this.#inspectAndAdd(item, [], role));
  }

  /** Removes `removedItems`. If no item remains, also resets the selected question and the fields. */
  removeItems(removedItems: readonly UploadItem[]): void {
    this.#applyChange(() => {
      this.items = this.items.filter(({ path }) => removedItems.every((item) => item.path !== path));
      if (this.items.length === 0) [this.#selectedQuestionId, this.#fields] = [undefined, {}];
    });
  }

  loadExample({ command, options, contents }: AnalysisMetadata["examples"][number]): void {
    this.#applyChange(async () => {
      [this.items, this.#selectedQuestionId, this.#isExample] = [[], undefined, true];
      for (const file of contents.values()) await this.#inspectAndAdd(createFileUpload(file), []);
      if (this.question.command !== command) this.#selectedQuestionId = command;
      const fieldEntries = Object.entries(options).flatMap(([key, values = []]) =>
        key in ROLES ? [] : [[key, values.join("\n")]],
      );
      this.#fields = { [this.questionId]: Object.fromEntries(fieldEntries) };
    });
  }

  selectQuestion(questionId: string): void {
    this.#selectedQuestionId = questionId;
    this.#applyChange();
  }

  setField(key: string, text: string): void {
    const scope = INPUT_FIELD_KEYS.includes(key) ? "input" : this.questionId;
    this.#fields[scope] = { ...this.#fields[scope], [key]: text };
    this.#applyChange();
  }

  /** Runs the last validated request. The form is disabled until the run ends. */
  run(): void {
    const runId = ++this.#runCount;
    [this.status, this.actionMessages] = [{ text: "Starting" }, []];
    const setStatus = (status?: RunStatus): void => {
      if (runId === this.#runCount && this.status) this.status = status;
      this.onChange();
    };
    this.#enqueue(async () => {
      const [request, validation] = [this.#request, this.validation];
      try {
        if (runId !== this.#runCount || !request || !validation?.validCount) return;
        const response = await this.#worker.call((api) =>
          api.runRequest(request, this.script, proxy(setStatus)),
        );
        this.#handleResponse(response, validation.commandLine);
      } finally {
        setStatus(undefined);
      }
    });
  }

  cancel(): void {
    this.#runCount++;
    this.status = undefined;
    this.#restartWorker();
    this.#applyChange();
    this.actionMessages = [createWarning("Cancelled.")];
  }

  selectResult(result: ResultEntry): void {
    this.selectedResult = result;
    this.onChange();
  }

  markSaved(result: ResultEntry): void {
    result.isSaved = true;
    this.onChange();
  }

  #restartWorker(): void {
    this.#worker.stop();
    this.#worker = startWorkerClient(this.script);
  }

  async #inspectAndAdd(
    { path, isDirectory, contents }: Upload,
    allPaths: readonly string[],
    role?: Role,
  ): Promise<void> {
    const upload = { path, isDirectory, contents };
    const info = await this.#worker.call((api) => api.inspectUpload(upload, allPaths, role));
    const item = { ...upload, ...info };
    if (item.role === "result" && item.messages.length === 0) {
      const response = await this.#worker.call((api) => api.openSavedResult(upload));
      item.messages = response.messages;
      if (response.rendered) {
        this.items = this.items.filter((other) => other.path !== path);
        return this.#handleResponse(response, path, true);
      }
    }
    const index = this.items.findIndex((other) => other.path === path);
    if (index >= 0 && !role)
      item.messages.push(createWarning("This replaced an earlier upload with the same name.", path));
    this.items = index < 0 ? [...this.items, item] : this.items.with(index, item);
    for (const sharedPath of role ? [] : (item.sharedPaths ?? []))
      await this.#inspectAndAdd(createFileUpload(contents.get(sharedPath) as File, sharedPath), allPaths);
  }

  #handleResponse({ rendered, messages }: RunResponse, origin: string, isSaved = false): void {
    this.actionMessages = messages;
    if (!rendered) return;
    this.selectedResult = { ...rendered, origin, isSaved };
    this.results = [...this.results, this.selectedResult];
  }

  /** Queues `change`, and then validates the request unless a later change is already queued. */
  #applyChange(change?: () => void | Promise<void>): void {
    const changeId = ++this.#changeCount;
    this.actionMessages = [];
    this.#enqueue(async () => {
      await change?.();
      if (changeId < this.#changeCount) return;
      const request = this.#missingFileHint
        ? undefined
        : buildCommandRequest(this.questionId, this.question, this.items, this.fields, this.options);
      this.onChange();
      const validation = request && (await this.#worker.call((api) => api.validateRequest(request)));
      [this.#request, this.validation] = [request, validation];
    });
  }

  #enqueue(action: () => Promise<void>): void {
    this.#pendingActionCount++;
    this.onChange();
    this.#actionQueue = this.#actionQueue
      .then(action)
      .catch((error: Error) => {
        if (error.name === "AbortError") return;
        const text = `The page failed: ${error.message} It needs a browser from late 2025 or after, and may have run out of memory.`;
        [this.actionMessages, this.validation] = [[{ kind: "error", text, files: [] }], undefined];
        this.#restartWorker();
      })
      .finally(() => {
        this.#pendingActionCount--;
        this.onChange();
      });
  }
}
