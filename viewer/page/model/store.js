// What the reader has chosen, and what follows from it. Views read it and change it by update().
import { Address } from "./address.js";
import { analyzer, WHILE_SHOWN } from "./analyzer.js";
import { profile } from "./data.js";
import { Comparison } from "./comparison.js";
import { ExactRange, widened } from "./exact.js";
import { canChargeOwn, ownRows, ownStacks } from "./own.js";
import { findMatches } from "./search.js";
import { addArcTotals, selectCosts, Tree } from "./tree.js";

/**
 * Each is kept in the address, so each is a plain value.
 * @typedef {object} Choices
 * @property {string} view The id of the visible panel.
 * @property {number} event
 * @property {[number, number] | null} range In buckets: whole ones, unless there is an analyzer.
 * @property {[number, number] | null} shown The part of the timeline that fills its width.
 * @property {number | null} lane
 * @property {string} search
 * @property {number} selected A function, or 0 for none.
 * @property {boolean} picked Whether the reader selected it, rather than the page.
 * @property {number[]} trail The functions from which the reader walked to it.
 * @property {string} object The one whose functions the table shows, or "" for all.
 * @property {string} file Likewise.
 * @property {string} functionOrder The title of a column, after "+" or "-" for the direction.
 * @property {string} changeOrder Likewise, or "" for the order of `opar diff`.
 * @property {string} listing "source", "assembly", "both", or "" for whichever has text.
 * @property {boolean} own Whether costs are charged to own code, and no other is shown.
 * @property {boolean} inverted
 * @property {number[]} zoom The functions on the way from the root to the frame that fills the view.
 * @property {boolean} fold Whether a long trunk of the flame graph is folded.
 * @property {boolean} showBefore Whether the flame graph has the baseline's widths.
 * @property {boolean} absolute Whether changes are amounts rather than shares.
 * @property {boolean} dark
 */

/** What something was last made from, so that it is made again only when that changes. */
export class Memo {
  /** @type {unknown[]} */
  last = [];

  /** @param {...unknown} inputs */
  changed(...inputs) {
    const same = inputs.every((input, i) => input === this.last[i]);
    this.last = inputs;
    return !same;
  }
}

export class Store {
  /**
   * @param {import("./data.js").Stacks} stacks
   * @param {import("./comparison.js").Diffs | null} diffs
   */
  constructor(stacks, diffs) {
    /** @type {Choices} */
    this.state = {
      view: "flame",
      event: 0,
      range: null,
      shown: null,
      lane: null,
      search: "",
      selected: 0,
      picked: false,
      trail: [],
      object: "",
      file: "",
      functionOrder: "-Self",
      changeOrder: "",
      listing: "",
      own: false,
      inverted: profile.inverted,
      zoom: [],
      fold: true,
      showBefore: false,
      absolute: false,
      dark: matchMedia("(prefers-color-scheme: dark)").matches,
    };
    /** The choices before the last change. */
    this.previous = this.state;
    this.wholeStacks = stacks;
    this.stacks = stacks;
    this.diffs = diffs;
    this.tree = new Tree(stacks);
    this.exact = new ExactRange(stacks, (fault) => this.takeExact(fault));
    /** Whether the costs are of a wider range, until the analyzer has added up the chosen one. */
    this.isRough = false;
    this.rangeFault = "";
    this.costs = this.select();
    /** Of all of the first event, whatever the address says. */
    this.firstCosts = this.costs;
    this.comparison = this.compare();
    /** @type {Uint8Array | null} */
    this.matches = null;
    this.searchFault = "";
    this.onChange = () => {};
    this.state.selected = this.heaviest(this.costs.weight.functionSelf);
    this.address = new Address({ ...this.state });
    this.apply(this.address.read());
    const follow = () => {
      this.apply(this.address.read());
      this.onChange();
    };
    addEventListener("popstate", follow, WHILE_SHOWN);
  }

  get event() {
    return profile.events[this.state.event];
  }

  get hasStacks() {
    return this.event.shape === "stacks";
  }

  get hasTotals() {
    return this.hasStacks || (this.event.shape === "arcs" && !this.narrowed);
  }

  /** Whether the costs are those of only a part of the recording. */
  get narrowed() {
    return this.state.range !== null || this.state.lane !== null;
  }

  /** What shares are of. */
  get whole() {
    return this.narrowed ? "the selection" : `all ${this.event.name}`;
  }

  /**
   * @param {Partial<Choices>} changes
   * @param {string} gesture Names a run of changes, such as typing, that Back undoes at once.
   */
  update(changes, gesture = "") {
    const { state, costs } = this;
    this.apply(changes);
    if (costs !== this.costs) this.reselect();
    this.onChange();
    this.address.record(state, gesture);
  }

  /** Keeps the reader's function while it has a cost, and else takes the heaviest. */
  reselect() {
    const { functionSelf, functionTotal } = this.costs.weight;
    if (!(this.state.picked && functionTotal[this.state.selected]))
      this.apply({ selected: this.heaviest(functionSelf), picked: false, trail: [] });
  }

  /** @param {string} fault */
  takeExact(fault) {
    if (fault && this.state.range) this.state.range = widened(this.state.range);
    this.costs = this.select();
    this.rangeFault = fault;
    this.reselect();
    this.onChange();
  }

  /**
   * Selects a function at the reader's wish.
   * @param {number} selected The root leaves the selection as it is.
   * @param {Partial<Choices>} changes
   */
  pick(selected, changes = {}, gesture = "") {
    const isNew = selected > 0 && selected !== this.state.selected;
    const picked = this.state.picked || selected > 0;
    this.update({ picked, ...(isNew && { selected, trail: [] }), ...changes }, gesture);
  }

  /** @param {Partial<Choices>} changes */
  apply(changes) {
    this.previous = { ...this.state };
    Object.assign(this.state, changes);
    // The address may be that of the page before this one, which had the switch.
    this.state.own &&= canChargeOwn();
    const changed = (/** @type {(keyof Choices)[]} */ ...keys) =>
      keys.some((key) => `${this.previous[key]}` !== `${this.state[key]}`);
    if (changed("own")) {
      this.stacks = this.state.own ? ownStacks(this.wholeStacks) : this.wholeStacks;
      this.tree = new Tree(this.stacks);
    }
    if (changed("event", "range", "lane", "own")) this.costs = this.select();
    // What is held is always compared by amount.
    if (profile.differential && profile.levels[this.state.event]) this.state.absolute = true;
    if (changed("event", "absolute")) this.comparison = this.compare();
    if (changed("search"))
      ({ matches: this.matches, fault: this.searchFault } = findMatches(this.state.search));
  }

  select() {
    const { event, lane, own, range: chosen } = this.state;
    const range = chosen && widened(chosen);
    const needsAnalyzer = analyzer && `${range}` !== `${chosen}`;
    const exact = needsAnalyzer ? this.exact.rowsOf(this.state) : this.exact.forget();
    this.isRough = Boolean(needsAnalyzer && !exact);
    this.rangeFault = "";
    if (exact) {
      const rows = own ? ownRows(this.wholeStacks, exact) : exact;
      return selectCosts(this.tree, rows, { event, range: null, lane: null });
    }
    const costs = selectCosts(this.tree, this.stacks.rows, { event, range, lane });
    if (!this.narrowed) addArcTotals(costs, this.state.event);
    return costs;
  }

  /** Null if there is no baseline, or it has nothing of this event. */
  compare() {
    const diff = this.diffs?.[this.state.absolute ? "absolute" : "share"];
    const { name, unit } = this.event;
    const changes = diff?.events.find((event) => event.name === name && event.unit === unit);
    if (!diff || !changes) return null;
    const whole = { event: this.state.event, range: null, lane: null };
    return new Comparison(diff, changes, selectCosts(this.tree, this.stacks.baseline_rows, whole));
  }

  /**
   * The function with the most of something, or 0.
   * @param {Float64Array} amounts By function.
   * @param {Uint8Array | null} among By function, whether it counts.
   */
  heaviest(amounts, among = null) {
    let best = 0;
    amounts.forEach((value, i) => {
      if (value > amounts[best] && (!among || among[i])) best = i;
    });
    return best;
  }
}
