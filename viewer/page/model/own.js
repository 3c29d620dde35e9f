// The stacks with the user's own code alone, as `--own` makes them.
import { profile } from "./data.js";

const NO_OWN_CODE = "[no own code]";

/** A comparison's statistics are of whole stacks, and arcs do not say who asked for a cost. */
export function canChargeOwn() {
  const named = profile.functions.slice(1).filter(({ name }) => name !== NO_OWN_CODE);
  return (
    !profile.differential &&
    profile.events.every(({ shape }) => shape !== "arcs") &&
    named.some(({ own }) => own) &&
    named.some(({ own }) => !own)
  );
}

if (canChargeOwn() && !profile.functions.some(({ name }) => name === NO_OWN_CODE)) {
  const name = NO_OWN_CODE;
  const names = { name, fullName: name, symbol: name };
  profile.functions.push({ ...names, object: "", file: "", line: 0, own: false });
}

/** @typedef {{number: number, callees: Map<number, Branch>, node: number}} Branch */

/**
 * @param {Branch} caller
 * @param {number} number Of a function.
 */
function branchTo(caller, number) {
  const branch = caller.callees.get(number) ?? { number, callees: new Map(), node: 0 };
  caller.callees.set(number, branch);
  return branch;
}

/**
 * @param {import("./data.js").Stacks} stacks
 * @returns {import("./data.js").Stacks}
 */
export function ownStacks(stacks) {
  const { functions } = profile;
  /** @type {Branch} */
  const root = { number: 0, callees: new Map(), node: 0 };
  const path = [root];
  const innermost = stacks.function.map((number, node) => {
    const depth = stacks.depth[node];
    if (node)
      path[depth] = functions[number].own ? branchTo(path[depth - 1], number) : path[depth - 1];
    return path[depth];
  });
  const marker = functions.findIndex(({ name }) => name === NO_OWN_CODE);
  const ends = stacks.rows.node.map((node) =>
    innermost[node] === root ? branchTo(root, marker) : innermost[node],
  );

  const depths = [];
  const numbers = [];
  const pending = [{ branch: root, depth: 0 }];
  for (let next = pending.pop(); next; next = pending.pop()) {
    next.branch.node = depths.length;
    depths.push(next.depth);
    numbers.push(next.branch.number);
    const callees = [...next.branch.callees.values()];
    callees.sort((a, b) => (functions[a.number].name < functions[b.number].name ? 1 : -1));
    for (const branch of callees) pending.push({ branch, depth: next.depth + 1 });
  }
  const rows = { ...stacks.rows, node: ends.map(({ node }) => node) };
  return { ...stacks, depth: depths, function: numbers, rows };
}

/**
 * Other rows of the same stacks, for the tree that ownStacks() makes of those.
 * @param {import("./data.js").Stacks} stacks
 * @param {import("./data.js").Rows} rows
 */
export function ownRows(stacks, rows) {
  const both = { ...rows, node: stacks.rows.node.concat(rows.node) };
  const { node } = ownStacks({ ...stacks, rows: both }).rows;
  return { ...rows, node: node.slice(stacks.rows.node.length) };
}
