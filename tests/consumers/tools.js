// Finds the packages that `make test-consumers` installs.
const { createRequire } = require("node:module");
const { join } = require("node:path");

exports.folder = join(__dirname, "../../build/consumers/npm");
exports.load = createRequire(join(exports.folder, "package.json"));
