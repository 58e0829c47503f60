// Alias for string-width in the bundles. It defers loading the package (20 ms) until the first call.
export default (text, options) => require("../node_modules/string-width/index.js").default(text, options);
