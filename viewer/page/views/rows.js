// Which frames of a flame graph are drawn, and at what height.
import { profile } from "../model/data.js";

export const ROW_HEIGHT = 19;
const FOLDED_HEIGHT = 2;
const NARROWEST_BOX = 0.5;

// The trunk is the rows at the top in which one frame has nearly everything. In real programs it
// can fill the screen, so a long one is folded to thin strips, all but its last rows.
const TRUNK_SHARE = 0.9;
const TRUNK_ROWS_KEPT = 2;
const SHORTEST_TRUNK = 6;
// The trunk of one thread, or one that runs on into the system, is itself much of the answer.
const ANSWER_ROWS_KEPT = 12;
const hasOwnCode = profile.functions.some(({ own }) => own);

/** @typedef {import("./frames.js").Frame} Frame */
/** @typedef {Pick<Frame, "depth" | "start" | "weight">} Stretch */

/** @param {Frame} frame */
function isOfSystem(frame) {
  return hasOwnCode && !profile.functions[frame.function].own;
}

/**
 * How many rows of the trunk can be folded.
 * @param {Frame} root
 * @param {boolean} oneThread
 */
function foldableRows(root, oneThread) {
  let last = root;
  while (last.children[0]?.weight >= TRUNK_SHARE * root.weight) last = last.children[0];
  let own = last;
  while (own.parent && isOfSystem(own)) own = own.parent;
  const parts = !oneThread && own === last && last.children.some((child) => !isOfSystem(child));
  const rows = parts
    ? last.depth - TRUNK_ROWS_KEPT
    : (own.parent ? own : last).depth - ANSWER_ROWS_KEPT;
  return rows >= SHORTEST_TRUNK ? rows : 0;
}

export class Rows {
  /**
   * @param {Frame} zoomed The frame that fills the view.
   * @param {number} width Of the view.
   * @param {boolean} fold
   * @param {boolean} oneThread Whether the reader has chosen one.
   */
  constructor(zoomed, width, fold, oneThread = false) {
    const least = (zoomed.weight * NARROWEST_BOX) / Math.max(1, width);
    /** @type {Frame[][]} For each depth, from left to right. */
    this.frames = [];
    /** @type {Stretch[]} Where frames are too narrow to draw. A gap would look like self cost. */
    this.crumbs = [];
    for (let at = zoomed.parent; at; at = at.parent) this.frames[at.depth] = [at];
    for (let row = zoomed.weight > 0 ? [zoomed] : []; row.length;) {
      this.frames.push(row);
      for (const frame of row) this.sweep(frame, least);
      row = row.flatMap((frame) => frame.children.filter((child) => child.weight >= least));
    }

    /** How many rows, after the root's, can be folded. A frame that the reader chose never is. */
    this.foldable = zoomed.parent || zoomed.graph.inverted ? 0 : foldableRows(zoomed, oneThread);
    this.folded = fold ? this.foldable : 0;
  }

  /**
   * @param {Frame} parent
   * @param {number} least
   */
  sweep({ children }, least) {
    const first = children.find((child) => child.weight < least);
    const last = children.at(-1);
    if (!first || !last) return;
    const weight = last.start + last.weight - first.start;
    if (weight >= least) this.crumbs.push({ depth: first.depth, start: first.start, weight });
  }

  /** @param {number} depth */
  top(depth) {
    const folded = Math.max(0, Math.min(depth - 1, this.folded));
    return (depth - folded) * ROW_HEIGHT + folded * FOLDED_HEIGHT;
  }

  /** @param {number} depth */
  height(depth) {
    return this.top(depth + 1) - this.top(depth);
  }

  /**
   * The frames of the rows that reach into a stretch of the graph's height.
   * @param {number} from
   * @param {number} to
   */
  between(from, to) {
    return this.frames
      .filter((_, depth) => this.top(depth + 1) > from && this.top(depth) <= to)
      .flat();
  }
}
