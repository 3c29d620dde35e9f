// The call tree of the whole page, and the costs that a selection of samples puts on it.
import { profile } from "./data.js";

/**
 * Nodes are numbered depth first, so the descendants of a node are those between it and its end.
 * Node 0 is the root.
 */
export class Tree {
  /** @param {import("./data.js").Stacks} stacks */
  constructor(stacks) {
    this.size = stacks.depth.length;
    this.function = Int32Array.from(stacks.function);
    this.parent = new Int32Array(this.size);
    this.end = new Int32Array(this.size);

    const path = [0];
    for (let node = 1; node < this.size; node++) {
      path[stacks.depth[node]] = node;
      this.parent[node] = path[stacks.depth[node] - 1];
    }
    for (let node = this.size - 1; node >= 0; node--) {
      this.end[node] ||= node + 1;
      this.end[this.parent[node]] ||= this.end[node];
    }

    /** Who asked for a wait that ends in each node: its innermost function of the highest rank. */
    this.asker = this.function.slice();
    const rank = (/** @type {number} */ number) => profile.wait_ranks[number] ?? 0;
    for (let node = 1; profile.wait_ranks.length && node < this.size; node++) {
      const outer = this.asker[this.parent[node]];
      if (rank(outer) > rank(this.function[node])) this.asker[node] = outer;
    }
  }
}

/** One quantity, such as the number of samples, for each node and each function. */
export class Measure {
  /**
   * @param {Tree} tree
   * @param {Float64Array} self By node.
   * @param {Int32Array} charged By node, the function whose self cost that is.
   */
  constructor(tree, self, charged) {
    this.tree = tree;
    this.self = self;
    this.total = self.slice();
    this.functionSelf = new Float64Array(profile.functions.length);
    /** The same, but that waits stay where their stacks end. */
    this.functionLeaf = this.functionSelf.slice();
    for (let node = tree.size - 1; node > 0; node--) {
      this.total[tree.parent[node]] += this.total[node];
      this.functionSelf[charged[node]] += self[node];
      this.functionLeaf[tree.function[node]] += self[node];
    }
    this.all = this.total[0];
    this.functionTotal = this.sumOnce((node) => tree.function[node]);
  }

  /**
   * Adds up the totals of nodes by key. A stack counts once for a key, however it recurses.
   * @param {(node: number) => number} keyOf A function's number, or -1 to pass the node over.
   */
  sumOnce(keyOf) {
    const sums = new Float64Array(profile.functions.length);
    const countedUntil = new Int32Array(sums.length);
    for (let node = 1; node < this.tree.size; node++) {
      const key = this.total[node] ? keyOf(node) : -1;
      if (key < 0 || node < countedUntil[key]) continue;
      sums[key] += this.total[node];
      countedUntil[key] = this.tree.end[node];
    }
    return sums;
  }

  /**
   * What came to a function through each of its callers. The root stands for none.
   * @param {number} callee
   */
  callers(callee) {
    const { function: at, parent } = this.tree;
    return this.sumOnce((node) => (at[node] === callee ? at[parent[node]] : -1));
  }

  /** @param {number} caller */
  callees(caller) {
    const { function: at, parent } = this.tree;
    return this.sumOnce((node) => (at[parent[node]] === caller ? at[node] : -1));
  }

  /**
   * The amount in stacks that hold any of some functions.
   * @param {Uint8Array} chosen By function.
   */
  within(chosen) {
    return this.sumOnce((node) => (chosen[this.tree.function[node]] ? 0 : -1))[0];
  }
}

/**
 * @typedef {object} Selection
 * @property {number} event
 * @property {[number, number] | null} range The first bucket, and the one after the last.
 * @property {number | null} lane
 *
 * @typedef {{weight: Measure, samples: Measure}} Costs
 */

/**
 * @param {Tree} tree
 * @param {import("./data.js").Rows} rows
 * @param {Selection} selection
 * @returns {Costs}
 */
export function selectCosts(tree, rows, { event, range, lane }) {
  const weight = new Float64Array(tree.size);
  const samples = new Float64Array(tree.size);
  // A level is what has come and not gone by the end of the range.
  const first = range && !profile.levels[event] ? range[0] : -1;
  for (let i = 0; i < rows.node.length; i++) {
    if (rows.event[i] !== event || (lane !== null && rows.lane[i] !== lane)) continue;
    if (range && (rows.bucket[i] < first || rows.bucket[i] >= range[1])) continue;
    weight[rows.node[i]] += rows.weight[i];
    samples[rows.node[i]] += rows.samples[i];
  }
  const charged = profile.charged[event] ? tree.asker : tree.function;
  return {
    weight: new Measure(tree, weight, charged),
    samples: new Measure(tree, samples, charged),
  };
}

/**
 * Completes the totals of an event that has arcs instead of stacks.
 * @param {Costs} costs
 * @param {number} event
 */
export function addArcTotals(costs, event) {
  for (const row of profile.arc_totals) {
    if (row.event !== event) continue;
    costs.weight.functionTotal[row.caller] += row.weight;
    costs.samples.functionTotal[row.caller] += row.samples;
  }
}
