// A lane for each thread, showing when it was busy. Dragging selects a range of time.
import { analyzer } from "../model/analyzer.js";
import { fieldBucket, fieldText, onClock, spellable, ticks, zoneAt } from "./clock.js";
import { profile } from "../model/data.js";
import { button, byId, element, fill, freshContext, say, themed, typedById } from "../dom.js";
import { widened } from "../model/exact.js";
import { amount, counted, percent } from "../format.js";
import { drawLanes, findPeak, gatherLanes } from "./lanes.js";
import { Memo } from "../model/store.js";
import { drawStates, gatherStates, isIdleLane, showSplit, splitLegend } from "./waits.js";

const TICK_SPACING = 90;
const SHORTEST_DRAG = 3;
const FEWEST_SHOWN = 60;

/**
 * A range with some of its surroundings.
 * @param {[number, number]} range
 * @param {number} share Of its length, on each side.
 * @returns {[number, number] | null} Null for the whole recording.
 */
function withMargins([first, end], share) {
  const { count } = profile.buckets;
  const margin = Math.ceil(Math.max((end - first) * share, (FEWEST_SHOWN - end + first) / 2));
  const [from, to] = [Math.max(0, first - margin), Math.min(count, end + margin)];
  return from < to && to - from < count ? [from, to] : null;
}

export class Timeline {
  /** @param {import("../model/store.js").Store} store */
  constructor(store) {
    this.store = store;
    this.canvas = typedById("lane-plot", HTMLCanvasElement);
    this.from = typedById("from", HTMLInputElement);
    this.to = typedById("to", HTMLInputElement);
    this.event = -1;
    /** @type {import("./lanes.js").Lane[]} */
    this.lanes = [];
    /** @type {Float64Array[][] | null} For wall time: see gatherStates(). */
    this.states = null;
    this.laneHeight = 0;
    /** @type {[number, number] | null} Where a drag began, and where it is. */
    this.drag = null;
    /** @type {[number, number] | null} The range that was last put into the fields. */
    this.spelt = null;
    this.memo = new Memo();
    if (onClock)
      for (const input of [this.from, this.to])
        Object.assign(input, {
          type: "datetime-local",
          step: Math.min(1, profile.buckets.size / 1e9),
        });
    this.listen();
  }

  /** @returns {[number, number]} */
  get shown() {
    return this.store.state.shown ?? [0, profile.buckets.count];
  }

  listen() {
    const { canvas, store } = this;
    canvas.addEventListener("pointerdown", (pointer) => {
      if (pointer.button) return;
      canvas.setPointerCapture(pointer.pointerId);
      this.drag = [this.bucketAt(pointer), this.bucketAt(pointer)];
    });
    canvas.addEventListener("pointermove", (pointer) => {
      if (!this.drag) return;
      this.drag[1] = this.bucketAt(pointer);
      this.draw();
    });
    canvas.addEventListener("pointerup", () => {
      if (this.drag) this.endDrag(this.drag);
    });
    canvas.addEventListener("pointercancel", () => {
      this.drag = null;
      this.draw();
    });
    for (const input of [this.from, this.to]) input.addEventListener("change", () => this.read());
    byId("clear-selection").addEventListener("click", () =>
      store.update({ range: null, lane: null }),
    );
    byId("find-peak").addEventListener("click", () => this.goToPeak());
    byId("narrow-time").addEventListener("click", () =>
      store.update({ shown: withMargins(store.state.range ?? this.shown, 0.1) }),
    );
    byId("widen-time").addEventListener("click", () => store.update({ shown: null }));
  }

  goToPeak() {
    const { lane: chosen } = this.store.state;
    const lanes = this.lanes.filter(({ lane }) => chosen === null || lane === chosen);
    const peak = findPeak(lanes, this.shown);
    this.select(...peak, { shown: withMargins(peak, 2) });
  }

  /** @param {PointerEvent} pointer */
  bucketAt(pointer) {
    const [first, end] = this.shown;
    return first + (pointer.offsetX / this.canvas.clientWidth) * (end - first);
  }

  /** @param {[number, number]} drag A mere click selects everything. */
  endDrag(drag) {
    const [left, right] = this.shown;
    const [first, end] = [Math.max(left, Math.min(...drag)), Math.min(right, Math.max(...drag))];
    this.drag = null;
    if (((end - first) / (right - left)) * this.canvas.clientWidth < SHORTEST_DRAG)
      this.select(0, profile.buckets.count);
    else this.select(first, end);
  }

  /**
   * Selects what the two fields say. An empty one means that end of the recording. While they are
   * out of order the reader is between the two, so both stay as typed.
   */
  read() {
    const { from, to } = this;
    const range = this.store.state.range ?? [0, profile.buckets.count];
    // A time may come twice on the clock, so a field that was not changed keeps its meaning.
    const [typedFirst, typedEnd] = [from, to].map(({ value }, i) =>
      onClock && fieldBucket(value) === fieldBucket(fieldText(range[i]))
        ? range[i]
        : fieldBucket(value),
    );
    const first = from.value ? typedFirst : 0;
    const end = to.value ? typedEnd : Math.max(first, profile.buckets.count);
    if (first > end) say("range-fault", "From is after To");
    else if (analyzer) this.setRange([spellable(Math.max(0, first)), spellable(Math.max(0, end))]);
    else this.select(Math.max(0, first), Math.max(0, end));
  }

  /**
   * Selects whole buckets: at least one, unless the ends are the same. Where stacks are kept for
   * several together, it takes all of those, unless the analyzer can part them.
   * @param {number} from
   * @param {number} to
   * @param {Partial<import("../model/store.js").Choices>} changes
   */
  select(from, to, changes = {}) {
    const narrow = from < to && Math.round(from) === Math.round(to);
    const first = narrow ? Math.floor(from) : Math.round(from);
    const end = narrow ? first + 1 : Math.round(to);
    this.setRange(analyzer ? [first, end] : widened([first, end]), changes);
  }

  /**
   * @param {[number, number]} range
   * @param {Partial<import("../model/store.js").Choices>} changes
   */
  setRange([first, end], changes = {}) {
    const { count } = profile.buckets;
    this.memo = new Memo();
    this.store.update({ range: first > 0 || end < count ? [first, end] : null, ...changes });
  }

  render() {
    const { state, event, costs, narrowed, isRough, rangeFault } = this.store;
    if (!this.memo.changed(costs, state.shown, state.dark, innerWidth, devicePixelRatio)) return;
    byId("timeline").hidden = !profile.timed[state.event];
    if (!profile.timed[state.event]) return;
    if (this.event !== state.event) this.nameLanes();
    this.lanes.forEach(({ lane }, i) =>
      byId("lane-names").children[i].setAttribute("aria-pressed", `${lane === state.lane}`),
    );

    const [first, end] = state.range ?? [0, profile.buckets.count];
    // The analyzer's answer must not undo what the reader has typed since.
    if (state.range === null || state.range !== this.spelt) {
      this.from.value = fieldText(first);
      this.to.value = fieldText(end);
    }
    this.spelt = state.range;
    if (onClock) say("time-unit", `UTC${[...new Set([first, end].map(zoneAt))].join(" to ")}`);
    byId("find-peak").hidden = !profile.buckets.edges.length;
    byId("narrow-time").hidden = !state.range || !profile.buckets.edges.length;
    byId("widen-time").hidden = !state.shown;
    say("range-fault", rangeFault);
    byId("clear-selection").hidden = !narrowed;
    const part = profile.levels[state.event]
      ? "held at the end of the range"
      : `${percent(costs.weight.all / event.weight)} of the recording`;
    const rest = isRough
      ? "adding up the exact range…"
      : narrowed
        ? part
        : "drag to select a range";
    fill(byId("selection"), [
      element("b", "", isRough && "About ", counted(costs.samples.all, "sample")),
      `, ${amount(costs.weight.all, event.unit)} of ${event.name}`,
      element("span", narrowed ? "quiet" : "quiet hint", ` · ${rest}`),
    ]);
    fill(byId("split"), splitLegend(state));
    byId("split").hidden = !byId("split").firstChild;
    this.draw();
    this.drawRuler();
  }

  nameLanes() {
    const { store } = this;
    const { activity, rows } = store.wholeStacks;
    this.event = store.state.event;
    this.lanes = gatherLanes(profile.buckets.edges.length ? activity : rows, this.event);
    this.lanes.sort((a, b) => Number(isIdleLane(a.lane)) - Number(isIdleLane(b.lane)));
    const isWall = store.event.name === "wall" && profile.lane_times.length > 0;
    this.states = isWall ? gatherStates(store.wholeStacks, this.event) : null;
    this.laneHeight = this.lanes.length > 2 ? 20 : 30;
    const names = this.lanes.map(({ lane, weight }) => {
      const toggle = () => store.update({ lane: store.state.lane === lane ? null : lane });
      const name = button("plain", toggle, profile.lanes[lane]);
      const size = profile.levels[this.event]
        ? `${amount(weight, store.event.unit)} at its peak`
        : percent(weight / store.event.weight);
      name.title = `${profile.lanes[lane]}: ${size}. Click to select.`;
      showSplit(name, lane);
      return name;
    });
    byId("lanes").style.setProperty("--lane", `${this.laneHeight}px`);
    fill(byId("lane-names"), names);
  }

  draw() {
    const { lanes, laneHeight, drag, shown } = this;
    const { lane: chosen, range } = this.store.state;
    const height = lanes.length * laneHeight;
    const context = freshContext(this.canvas, height);
    const width = this.canvas.clientWidth;
    const view = { width, laneHeight, shown, chosen };
    if (this.states) drawStates(context, lanes, this.states, view);
    else drawLanes(context, lanes, view);

    const marked = drag ?? range;
    if (!marked) return;
    const [left, right] = [Math.min(...marked), Math.max(...marked)].map((bucket) =>
      Math.round(this.xOf(bucket)),
    );
    context.fillStyle = themed("--raised");
    context.globalAlpha = 0.7;
    context.fillRect(0, 0, left, height);
    context.fillRect(right, 0, width - right, height);
    context.globalAlpha = 1;
    context.fillStyle = themed("--text");
    for (const x of [left, right - 1]) context.fillRect(x, 0, 1, height);
  }

  /** @param {number} bucket */
  xOf(bucket) {
    const [first, end] = this.shown;
    return ((bucket - first) * this.canvas.clientWidth) / (end - first);
  }

  drawRuler() {
    const width = Math.max(1, this.canvas.clientWidth);
    const labels = ticks(this.shown, width / TICK_SPACING)
      .filter(({ bucket }) => this.xOf(bucket) <= width - TICK_SPACING / 2)
      .map(({ bucket, text }) => {
        const label = element("span", "", text);
        label.style.left = `${this.xOf(bucket)}px`;
        return label;
      });
    fill(byId("ruler"), labels);
  }
}
