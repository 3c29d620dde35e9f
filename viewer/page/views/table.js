// A table of functions that sorts by any column. Only a stretch of its rows is made, until more are asked.
import { profile } from "../model/data.js";
import { button, element, fill, withBar } from "../dom.js";
import { counted } from "../format.js";
import { Memo } from "../model/store.js";

const FIRST_ROWS = 100;

/**
 * Each function is given the number of a row's function.
 * @typedef {object} Column
 * @property {string} title
 * @property {string} className
 * @property {(number: number) => number | string} value To sort by.
 * @property {(number: number) => import("../dom.js").Child} [show] If that is not what to show.
 * @property {(number: number) => number} [bar] From 0 to 1.
 */

/** @type {Column} */
export const NAME_COLUMN = {
  title: "Function",
  className: "",
  value: (number) => profile.functions[number].name,
};

export class FunctionTable {
  /**
   * @param {HTMLElement} parent
   * @param {import("../model/store.js").Store} store
   * @param {"functionOrder" | "changeOrder"} orderKey The choice that holds its order.
   */
  constructor(parent, store, orderKey) {
    this.parent = parent;
    this.store = store;
    this.orderKey = orderKey;
    this.first = 0;
    this.limit = FIRST_ROWS;
    /** @type {Column[]} */
    this.columns = [];
    /** @type {number[]} */
    this.numbers = [];
    this.listMemo = new Memo();
    this.followMemo = new Memo();
    parent.addEventListener("keydown", (key) => this.press(key));
  }

  get sortedBy() {
    return this.store.state[this.orderKey].slice(1);
  }

  get descending() {
    return this.store.state[this.orderKey].startsWith("-");
  }

  /**
   * @param {Column[]} columns
   * @param {number[]} numbers The functions, of which those that match the search are shown.
   * @param {(number: number) => boolean} admits A further filter.
   */
  show(columns, numbers, admits = () => true) {
    const { matches, state, previous } = this.store;
    const walkedTo = state.trail.length ? state.selected : 0;
    this.columns = columns;
    this.numbers = this.sorted(
      numbers.filter(
        (number) => number === walkedTo || ((!matches || matches[number]) && admits(number)),
      ),
    );
    const anew = this.listMemo.changed(state[this.orderKey], matches, state.object, state.file);
    // The table opens at its top, unless the reader has walked to a function meanwhile.
    const moved = walkedTo > 0 || (state.picked && state.selected !== previous.selected);
    const follow = this.followMemo.changed(state.selected) && moved;
    if (anew || this.first >= this.numbers.length) this.first = this.parent.scrollTop = 0;
    if (follow) this.include(this.numbers.indexOf(state.selected));
    this.render();
    if (follow) this.scrollToSelected();
  }

  /** @param {number[]} numbers */
  sorted(numbers) {
    const column = this.columns.find(({ title }) => title === this.sortedBy);
    if (!column) return numbers;
    const sign = this.descending ? -1 : 1;
    return numbers
      .map((number) => ({ number, value: column.value(number) }))
      .sort((a, b) => (a.value < b.value ? -sign : a.value > b.value ? sign : 0))
      .map(({ number }) => number);
  }

  /** @param {number} index Of a row that is to be among those made, or -1. */
  include(index) {
    if (index >= 0 && (index < this.first || index >= this.first + this.limit))
      this.first = Math.max(0, index - FIRST_ROWS / 2);
  }

  scrollToSelected() {
    const { parent } = this;
    const row = parent.querySelector("[aria-current='true']")?.getBoundingClientRect();
    const headHeight = parent.querySelector("thead")?.offsetHeight ?? 0;
    const { top } = parent.getBoundingClientRect();
    if (!row) return;
    parent.scrollTop +=
      Math.min(0, row.top - top - headHeight) + Math.max(0, row.bottom - top - parent.clientHeight);
  }

  render() {
    const { parent, columns, first } = this;
    const focused = parent.contains(document.activeElement) ? document.activeElement : null;
    const numbers = this.numbers.slice(first, first + this.limit);
    const body = element("tbody", "");
    fill(
      body,
      numbers.map((number) => this.row(number)),
    );
    // Tab stops at one row; the arrows do the rest.
    const current = body.rows[Math.max(0, numbers.indexOf(this.store.state.selected))];
    if (current) current.tabIndex = 0;

    const head = element("tr", "", ...columns.map((column) => this.heading(column)));
    const left = this.numbers.length - first - numbers.length;
    const grow = (/** @type {number} */ from) => () => {
      this.first = from;
      this.limit *= 4;
      this.render();
    };
    const { scrollTop } = parent;
    fill(parent, [
      first > 0 &&
        button(
          "more",
          grow(Math.max(0, first - this.limit)),
          `Show more (${counted(first, "function")} above)`,
        ),
      element("table", "", element("thead", "", head), body),
      left > 0 && button("more", grow(first), `Show more (${counted(left, "function")} left)`),
      !numbers.length && element("p", "more quiet", "There is no function to show."),
    ]);
    parent.scrollTop = scrollTop;
    const column = focused?.closest("th")?.cellIndex ?? -1;
    if (focused)
      (head.cells[column]?.querySelector("button") ?? current)?.focus({ preventScroll: true });
  }

  /** @param {KeyboardEvent} key */
  press(key) {
    const { numbers, store } = this;
    const row = key.target;
    if (!(row instanceof HTMLTableRowElement) || key.altKey) return;
    const at = this.first + row.sectionRowIndex;
    const page = Math.max(1, Math.floor(this.parent.clientHeight / row.offsetHeight) - 2);
    const to = {
      ArrowUp: at - 1,
      ArrowDown: at + 1,
      PageUp: at - page,
      PageDown: at + page,
      Home: 0,
      End: numbers.length,
      Enter: at,
    }[key.key];
    if (to === undefined) return;
    key.preventDefault();
    if (key.key === "Enter") return store.pick(numbers[at], { view: "code" });
    const index = Math.max(0, Math.min(numbers.length - 1, to));
    this.include(index);
    store.pick(numbers[index], {}, "keys");
    document.activeElement?.scrollIntoView({ block: "nearest" });
  }

  /** @param {Column} column */
  heading({ title, className }) {
    const sort = () => {
      const numeric = /number|interval/.test(className);
      const descending = this.sortedBy === title ? !this.descending : numeric;
      this.store.update({ [this.orderKey]: (descending ? "-" : "+") + title });
    };
    const cell = element("th", className, button("plain", sort, title));
    if (title === this.sortedBy)
      cell.setAttribute("aria-sort", this.descending ? "descending" : "ascending");
    return cell;
  }

  /** @param {number} number */
  row(number) {
    const { store } = this;
    const cells = this.columns.map(({ className, value, show, bar }) => {
      const cell = element("td", className, show ? show(number) : `${value(number)}`);
      return bar ? withBar(cell, bar(number)) : cell;
    });
    const row = element("tr", "", ...cells);
    row.tabIndex = -1;
    row.title = profile.functions[number].fullName;
    row.setAttribute("aria-current", `${number === store.state.selected}`);
    row.addEventListener("click", () => store.pick(number));
    return row;
  }
}
