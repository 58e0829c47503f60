/** Maximum size of one input after decompression: bytes for a file, characters for a string. */
export const MAX_TEXT_LENGTH = 500_000_000;

/** Maximum size of a table, list or matrix, in bytes. */
export const MAX_TABLE_LENGTH = 20_000_000;

/** Maximum number of cells in a table, empty ones included. */
export const MAX_CELLS = 1_000_000;

/** Maximum number of sequences in an alignment, or of tips in a tree. */
export const MAX_TAXON_COUNT = 20_000;
