/** The types that the main thread and its workers exchange. All of them support structured cloning. */
import type { Question } from "../commands/analysis.ts";
import type { RawArguments } from "../input/arguments.ts";
import type { OptionInfo } from "../input/option.ts";

/** Labels of file roles. A role is `alignment`, or the space-separated keys of the options that take the file. */
export const ROLES = {
  alignment: "Alignment",
  tree: "Tree (-t)",
  siteClasses: "Site classes (--site-classes)",
  clades: "Groups of taxa (--clades)",
  groups: "Groups or traits of proteins (--groups)",
  names: "Sequence and tip names (--names)",
  partitions: "Partitions (--partitions)",
  candidates: "Candidate properties (--candidates)",
  test: "Test alignments (--test)",
  "alignment tree": "Alignments and their trees",
  "alignment siteClasses": "Alignment with its own site classes",
  "alignment partitions": "Alignment with its own partitions",
  "test tree": "Test alignments and their trees",
  result: "Saved result",
  other: "Named in an option",
} as const;
export type Role = keyof typeof ROLES;

/** Uploaded files, keyed by relative path. */
export type FileMap = ReadonlyMap<string, File>;

/** A file or directory that the user added. */
export interface Upload {
  path: string;
  isDirectory: boolean;
  contents: FileMap;
}

export interface Message {
  kind: "error" | "warning";
  text: string;
  /** The paths that the message may refer to, most specific first. */
  files: string[];
}

/** The role and summary of one upload, and the errors from parsing it in isolation. */
export interface UploadInfo {
  role: Role;
  summary: string;
  messages: Message[];
  treeCount?: number;
  /** The gene names in the upload's file names. */
  geneNames: string[];
  /** In a directory of alignments, the paths of trees and tables that match no gene. Each becomes its own upload. */
  sharedPaths?: string[];
}

/** A command line, and the files that it names. */
export interface CommandRequest extends RawArguments {
  command: string;
  contents: FileMap;
}

/** The result of checking a request's options and datasets, without fitting. */
export interface ValidationResult {
  commandLine: string;
  messages: Message[];
  datasetCount: number;
  /** The number of datasets that can be analysed. */
  validCount: number;
}

export interface RunStatus {
  text: string;
  completedFraction?: number;
}

export interface RenderedResult {
  title: string;
  html: string;
  json: Blob;
  /** A zip archive of the files that `--out` would write. */
  zip: Blob;
}

/** The outcome of a run. If `rendered` is absent, `messages` contains the error. */
export interface RunResponse {
  rendered?: RenderedResult;
  messages: Message[];
}

export type OptionMetadata = OptionInfo & { key: string };

export interface AnalysisMetadata {
  /** The options of each command, keyed by command name. */
  options: Record<string, OptionMetadata[]>;
  /** The questions that the page offers, keyed by question id. */
  questions: Record<string, Question & { command: string }>;
  examples: (CommandRequest & { title: string })[];
}
