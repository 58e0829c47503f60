/** Imported on demand. fast-csv is CommonJS, so a bundle can resolve its named exports only through a static import. */
export { parse, writeToString } from "fast-csv";
