// Usage: grafana.js FILE
// Reads it with the data code of Grafana's flame graph panel, and prints each bar's self cost.
const assert = require("node:assert/strict");
const { readFileSync } = require("node:fs");
const { load } = require("./tools.js");

console.info = () => {}; // one of its dependencies prints a banner
const { window } = new (load("jsdom").JSDOM)("", { url: "http://panel.invalid/" });
Object.assign(globalThis, { window, document: window.document });
globalThis.navigator ??= window.navigator;
const { checkFields, FlameGraphDataContainer } = load(
  "./flamegraph/dist/cjs/FlameGraph/dataTransform.cjs",
);

const [frame] = load("@grafana/data").readCSV(readFileSync(process.argv[2], "utf8"));
assert.equal(checkFields(frame), undefined);
const graph = new FlameGraphDataContainer(frame, { collapsing: false });
for (const bar of graph.getLevels().flat()) {
  const self = graph.getSelf(bar.itemIndexes);
  assert.equal(
    bar.children.reduce((sum, child) => sum + child.value, self),
    bar.value,
  );
  console.log(`${graph.getLabel(bar.itemIndexes[0])}\t${self}`);
}
