// The boxes of a flame graph. A frame's children are worked out only when they are to be drawn.

/**
 * @typedef {object} Graph
 * @property {import("../model/tree.js").Tree} tree
 * @property {import("../model/tree.js").Costs} costs What gives the widths.
 * @property {import("../model/tree.js").Costs | null} other What they are compared with.
 * @property {boolean} inverted
 */

export class Frame {
  /**
   * @param {Graph} graph
   * @param {Frame | null} parent
   * @param {number} number Of its function.
   */
  constructor(graph, parent, number) {
    this.graph = graph;
    this.parent = parent;
    this.function = number;
    /** @type {number} */
    this.depth = parent ? parent.depth + 1 : 0;
    /** The weight to the left of it. */
    this.start = 0;
    this.weight = 0;
    this.samples = 0;
    this.otherWeight = 0;
    /** @type {number[]} The nodes of the tree that it stands for: top down, only one. */
    this.nodes = [];
    /** @type {number[]} Inverted: for each of them, the node below in which the samples fell. */
    this.leaves = [];
    /** @type {Frame[] | null} */
    this.expanded = null;
  }

  /** @param {Graph} graph */
  static root(graph) {
    const root = new Frame(graph, null, 0);
    root.add(0, 0, "total");
    return root;
  }

  /**
   * @param {number} node
   * @param {number} leaf
   * @param {"self" | "total"} part Of the leaf's cost.
   */
  add(node, leaf, part) {
    const { costs, other } = this.graph;
    this.nodes.push(node);
    this.leaves.push(leaf);
    this.weight += costs.weight[part][leaf];
    this.samples += costs.samples[part][leaf];
    this.otherWeight += other ? other.weight[part][leaf] : 0;
  }

  /** Heaviest first. */
  get children() {
    if (this.expanded) return this.expanded;
    const found = this.graph.inverted ? this.findCallers() : this.findCallees();
    this.expanded = found.filter((child) => child.weight > 0).sort((a, b) => b.weight - a.weight);
    let start = this.start;
    for (const child of this.expanded) {
      child.start = start;
      start += child.weight;
    }
    return this.expanded;
  }

  findCallees() {
    const { tree } = this.graph;
    const found = [];
    for (let node = this.nodes[0] + 1; node < tree.end[this.nodes[0]]; node = tree.end[node]) {
      const child = new Frame(this.graph, this, tree.function[node]);
      child.add(node, node, "total");
      found.push(child);
    }
    return found;
  }

  findCallers() {
    const { tree, costs, other } = this.graph;
    /** @type {Map<number, Frame>} */
    const found = new Map();
    const add = (/** @type {number} */ node, /** @type {number} */ leaf) => {
      let child = found.get(tree.function[node]);
      if (!child) {
        child = new Frame(this.graph, this, tree.function[node]);
        found.set(child.function, child);
      }
      child.add(node, leaf, "self");
    };
    if (this.parent) {
      this.nodes.forEach((node, i) => tree.parent[node] && add(tree.parent[node], this.leaves[i]));
    } else {
      for (let node = 1; node < tree.size; node++)
        if (costs.weight.self[node] || other?.weight.self[node]) add(node, node);
    }
    return [...found.values()];
  }

  /** The functions on the way here from the root. */
  get path() {
    const path = [];
    for (let at = /** @type {Frame} */ (this); at.parent; at = at.parent) path.push(at.function);
    return path.reverse();
  }

  /**
   * The heaviest way from the root to a function.
   * @param {Graph} graph
   * @param {number} number
   */
  static pathTo({ tree, costs, inverted }, number) {
    const { self, total, functionLeaf } = costs.weight;
    if (inverted && functionLeaf[number] > 0) return [number];
    let found = 0;
    for (let node = 1; node < tree.size; node++)
      if (tree.function[node] === number && (!found || total[node] > total[found])) found = node;
    let leaf = found;
    for (let node = found; inverted && node < tree.end[found]; node++)
      if (self[node] > self[leaf]) leaf = node;
    const path = [];
    for (let node = leaf; node !== (inverted ? tree.parent[found] : 0); node = tree.parent[node])
      path.push(tree.function[node]);
    return inverted ? path : path.reverse();
  }

  /**
   * Follows a path as far as it goes.
   * @param {number[]} path
   */
  follow(path) {
    let at = /** @type {Frame} */ (this);
    for (const number of path) {
      const next = at.children.find((child) => child.function === number);
      if (!next) break;
      at = next;
    }
    return at;
  }
}
