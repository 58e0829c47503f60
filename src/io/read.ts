/** Format detection, and the entry points that read an alignment or trees in any supported format. */
import type { SourceAlignment } from "../data/alignment.ts";
import { quoteText } from "../data/text.ts";
import type { Tree } from "../data/tree.ts";
import { selectByFrontEnd } from "../input-error.ts";
import {
  CLUSTAL_HEADER,
  MSF_HEADER,
  readClustal,
  readMsf,
  readStockholm,
  STOCKHOLM_HEADER,
} from "./alignment/block-formats.ts";
import { COMMENT_LINE, findTrailingTree, readFasta } from "./alignment/fasta.ts";
import { MEGA_HEADER, readMega } from "./alignment/mega.ts";
import { PHYLIP_HEADER, readPhylip } from "./alignment/phylip.ts";
import { readPir, skipToPirRecord } from "./alignment/pir.ts";
import { readNexus } from "./nexus/nexus.ts";
import { NEXUS_HEADER } from "./nexus/nexus-commands.ts";
import { Scanner } from "./scanner.ts";
import { readNewick } from "./tree/newick.ts";
import { PAML_COUNT_LINE } from "./tree/newick-tokens.ts";

export type AlignmentFormat = "FASTA" | "PHYLIP" | "NEXUS" | "Clustal" | "Stockholm" | "PIR" | "MEGA" | "MSF";
type FileFormat = AlignmentFormat | "Newick";

export interface AlignmentFile extends SourceAlignment {
  readonly format: AlignmentFormat;
  /** The trees inside a NEXUS file, or after the records of a FASTA file. */
  readonly trees: readonly Tree[];
}

const READERS = {
  FASTA: readFasta,
  PHYLIP: readPhylip,
  Clustal: readClustal,
  Stockholm: readStockholm,
  PIR: readPir,
  MEGA: readMega,
  MSF: readMsf,
};
/** Unsupported formats, which are detected so that the error can give a conversion command. */
const UNSUPPORTED_FORMATS = [
  {
    signature: /<(?:\w{1,20}:)?phyloxml\b/i,
    name: "PhyloXML",
    hint: 'Convert it to Newick, for example with Biopython: Phylo.convert("in.xml", "phyloxml", "out.nwk", "newick").',
  },
  {
    signature: /<(?:\w{1,20}:)?nexml\b/i,
    name: "NeXML",
    hint: 'Convert it to NEXUS, for example with DendroPy: DataSet.get(path="in.xml", schema="nexml").write(path="out.nex", schema="nexus").',
  },
  {
    signature:
      /^#=(?:SQ|RF|CS|AU|ID)\s|^\S{1,100} +[A-Z.-][A-Za-z.-]{19,} *[\r\n]+\S{1,100} +[A-Za-z.-]{20,} *$/m,
    name: "SELEX, or another list of names and sequences with no header",
    hint: "Convert it to FASTA, for example with HMMER's tool: esl-reformat --informat selex afa in.slx > out.fasta.",
  },
];
/** The number of leading characters searched for a format signature that has no fixed offset. */
const PREFIX_LENGTH = 20_000;
const SWAP_HINT = `Were the alignment and the tree swapped?${selectByFrontEnd({ command: " The tree goes after -t.", library: "" })}`;

/** Reads the alignment in `text`, whose format is detected, with any trees that it contains. `file` is for messages. */
export function readAlignment(text: string, file?: string): AlignmentFile {
  const scanner = new Scanner(text, file);
  const format = requireFormat(
    scanner,
    "a FASTA, PHYLIP, NEXUS, Clustal, Stockholm, PIR, MEGA or MSF alignment",
  );
  if (format === "Newick")
    throw scanner.createFileError("This is a Newick tree, not an alignment.", SWAP_HINT);
  const treeOffset = format === "FASTA" ? findTrailingTree(scanner) : undefined;
  if (treeOffset !== undefined) {
    const recordScanner = new Scanner(text.slice(0, treeOffset), file);
    [recordScanner.offset, scanner.offset] = [scanner.offset, treeOffset];
    return { ...readFasta(recordScanner), format, trees: readNewick(scanner) };
  }
  if (format !== "NEXUS") return { ...READERS[format](scanner), format, trees: [] };
  const { alignment, trees } = readNexus(scanner, true);
  if (alignment) return { ...alignment, format, trees };
  throw trees.length > 0
    ? scanner.createFileError("This NEXUS file contains a tree, but no alignment.", SWAP_HINT)
    : scanner.createFileError("This NEXUS file contains no alignment.", "Add a DATA or CHARACTERS block.");
}

/** Reads the one or more trees in `text`: Newick, NEXUS, or FASTA followed by Newick. `file` is for messages. */
export function readTrees(text: string, file?: string): Tree[] {
  const scanner = new Scanner(text, file);
  const format = requireFormat(scanner, "a Newick or NEXUS tree");
  const treeOffset = format === "FASTA" ? findTrailingTree(scanner) : undefined;
  scanner.offset = treeOffset ?? scanner.offset;
  if (format === "Newick" || treeOffset !== undefined) return readNewick(scanner);
  if (format !== "NEXUS") {
    const article = format === "MSF" ? "an" : "a";
    throw scanner.createFileError(`This is ${article} ${format} alignment, not a tree.`, SWAP_HINT);
  }
  const { trees } = readNexus(scanner, false);
  if (trees.length === 0) throw scanner.createFileError("This NEXUS file contains no tree.", SWAP_HINT);
  return trees;
}

/** Returns the format that the start of `text` indicates, if any. The rest is not validated. */
export const detectFormat = (text: string): FileFormat | undefined => takeFormat(new Scanner(text));

/** Advances `scanner` past any leading comments, and returns the format of what follows. */
function takeFormat(scanner: Scanner): FileFormat | undefined {
  do {
    scanner.seekToken();
    if (scanner.matches(NEXUS_HEADER)) return "NEXUS";
    if (scanner.matches(STOCKHOLM_HEADER)) return "Stockholm";
    if (scanner.matches(MEGA_HEADER)) return "MEGA";
  } while (scanner.take(COMMENT_LINE));
  if (skipToPirRecord(scanner)) return "PIR";
  if (scanner.nextCharacter === ">") return "FASTA";
  if (scanner.nextCharacter === "(" || scanner.matches(PAML_COUNT_LINE)) return "Newick";
  if (scanner.matches(PHYLIP_HEADER)) return "PHYLIP";
  if (MSF_HEADER.test(scanner.text.slice(0, PREFIX_LENGTH))) return "MSF";
  return scanner.matches(CLUSTAL_HEADER) ? "Clustal" : undefined;
}

/** Returns the format at `scanner`, or throws an error that names the `expected` formats. */
function requireFormat(scanner: Scanner, expected: string): FileFormat {
  const format = takeFormat(scanner);
  if (format) return format;
  const prefix = scanner.text.slice(0, PREFIX_LENGTH);
  const unsupported = UNSUPPORTED_FORMATS.find(({ signature }) => signature.test(prefix));
  if (unsupported)
    throw scanner.createFileError(`This is ${unsupported.name}, which is not supported.`, unsupported.hint);
  const { offset } = scanner;
  const start = scanner.takeRestOfLine().slice(0, 30);
  const reason = start.includes("\0") ? "it is binary, or UTF-16 text" : `it starts with ${quoteText(start)}`;
  const hint = `Give ${expected}, as plain UTF-8 text.`;
  throw scanner.createError(`The format is not recognised: ${reason}.`, hint, offset);
}
