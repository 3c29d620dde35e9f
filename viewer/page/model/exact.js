// Ranges that end within one of the page's steps of time. The analyzer adds those up afresh.
import { analyzer, partOf } from "./analyzer.js";
import { functionsOf, profile, unpack } from "./data.js";

/** @typedef {Pick<import("./store.js").Choices, "event" | "range" | "lane">} Question */
/** @typedef {{key: string, rows: import("./data.js").Rows | null}} Asked */

/**
 * The shortest range that holds this one, and that the page can add up by itself.
 * @param {[number, number]} range
 * @returns {[number, number]}
 */
export function widened([from, to]) {
  const { count, edges } = profile.buckets;
  if (from >= Math.min(to, count)) return [from, to];
  const [first, end] = [Math.floor(from), Math.ceil(to)];
  return [
    edges.filter((edge) => edge <= first).pop() ?? first,
    edges.find((edge) => edge >= end) ?? end,
  ];
}

/**
 * What tells a function from others, and what is left of that where a comparison has joined some.
 * @param {import("./data.js").ProfileFunction} about
 */
function identities({ symbol, object, file, line }) {
  return [JSON.stringify([symbol, object, file, line]), JSON.stringify(symbol)];
}

/**
 * For each node of another page's tree, the node of this page's that has the same path.
 * @param {import("./data.js").Stacks} ours
 * @param {import("./data.js").Stacks} theirs
 * @param {import("./data.js").ProfileFunction[]} theirFunctions
 */
function matchNodes(ours, theirs, theirFunctions) {
  const [ourNames, theirNames] = [profile.functions, theirFunctions].map((all) =>
    all.map(identities),
  );
  /** @type {number[]} The next node that is not below each. */
  const after = new Array(ours.depth.length).fill(ours.depth.length);
  /** @type {number[]} */
  const open = [];
  ours.depth.forEach((depth, node) => {
    for (const closed of open.splice(depth, Infinity, node)) after[closed] = node;
  });

  /** @param {number} parent */
  const childrenOf = (parent) => {
    /** @type {Map<string, number>} -1 for a name that several have. */
    const children = new Map();
    for (let child = parent + 1; child < after[parent]; child = after[child])
      for (const name of ourNames[ours.function[child]])
        children.set(name, children.has(name) ? -1 : child);
    return children;
  };
  /** @type {{node: number, children?: Map<string, number>}[]} */
  const path = [{ node: 0 }];
  return theirs.depth.map((depth, node) => {
    if (!depth) return 0;
    const children = (path[depth - 1].children ??= childrenOf(path[depth - 1].node));
    const [whole, loose] = theirNames[theirs.function[node]];
    const found = children.get(whole) ?? children.get(loose) ?? -1;
    if (found < 0) throw new Error("its functions cannot be told apart");
    path[depth] = { node: found };
    return found;
  });
}

/**
 * @param {import("./data.js").Stacks} stacks
 * @param {Question} question
 * @returns {Promise<import("./data.js").Rows>}
 */
async function askForRows(stacks, question) {
  const part = partOf(question);
  if (!analyzer || !part) throw new Error("these threads cannot be selected by themselves");
  const page = await analyzer.pageOf(part);
  /** @type {import("./data.js").Summary} */
  const summary = JSON.parse(page.getElementById("summary-data")?.textContent ?? "");
  /** @type {import("./data.js").Stacks} */
  const theirs = await unpack("stack-data", page);
  const nodes = matchNodes(stacks, theirs, functionsOf(summary));
  const { name, unit } = profile.events[question.event];
  const same = summary.events.findIndex((event) => event.name === name && event.unit === unit);
  return {
    ...theirs.rows,
    event: theirs.rows.event.map((event) => (event === same ? question.event : -1)),
    node: theirs.rows.node.map((node) => nodes[node]),
  };
}

export class ExactRange {
  /**
   * @param {import("./data.js").Stacks} stacks
   * @param {(fault: string) => void} onAnswer The fault is "" if there are rows.
   */
  constructor(stacks, onAnswer) {
    this.stacks = stacks;
    this.onAnswer = onAnswer;
    /** @type {Asked | null} */
    this.latest = null;
  }

  /**
   * Null until the answer has come.
   * @param {Question} question
   */
  rowsOf({ event, range, lane }) {
    const key = JSON.stringify([event, range, lane]);
    if (this.latest?.key === key) return this.latest.rows;
    /** @type {Asked} */
    const asked = { key, rows: null };
    this.latest = asked;
    const isWanted = () => this.latest === asked && !analyzer?.signal.aborted;
    askForRows(this.stacks, { event, range, lane }).then(
      (rows) => {
        asked.rows = rows;
        if (isWanted()) this.onAnswer("");
      },
      (error) => isWanted() && this.onAnswer(`The range was widened: ${error.message}`),
    );
    return null;
  }

  forget() {
    this.latest = null;
  }
}
