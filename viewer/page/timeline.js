// A lane for each thread, showing when it was busy. Dragging selects a range of time.
import { profile } from "./data.js";
import { button, byId, element, fill, freshContext, say, themed, typedById } from "./dom.js";
import { amount, counted, percent } from "./format.js";
import { Inputs } from "./store.js";

const SAMPLES_PER_COLUMN = 8;
const FEWEST_COLUMNS = 60;
const TICK_SPACING = 90;
const SHORTEST_DRAG = 3;

/** @param {number} bucket */
function bucketSeconds(bucket) {
  return (profile.buckets.start + bucket * profile.buckets.size) / 1e9;
}

/** @param {number} seconds */
function secondsBucket(seconds) {
  return (seconds * 1e9 - profile.buckets.start) / profile.buckets.size;
}

/** @typedef {{lane: number, weights: Float64Array, weight: number, samples: number}} Lane */

/**
 * The lanes that have any of an event, busiest first.
 * @param {import("./data.js").Rows} rows
 * @param {number} event
 * @returns {Lane[]}
 */
function gatherLanes(rows, event) {
  const lanes = profile.lanes.map((_, lane) => {
    return { lane, weights: new Float64Array(profile.buckets.count), weight: 0, samples: 0 };
  });
  for (let i = 0; i < rows.lane.length; i++) {
    if (rows.event[i] !== event || rows.bucket[i] < 0) continue;
    const lane = lanes[rows.lane[i]];
    lane.weights[rows.bucket[i]] += rows.weight[i];
    lane.weight += rows.weight[i];
    lane.samples += rows.samples[i];
  }
  return lanes.filter((lane) => lane.weight > 0).sort((a, b) => b.weight - a.weight);
}

/**
 * Columns with too few samples would show only chance. Waits fill many buckets each, and are exact.
 * @param {Lane | undefined} busiest
 */
function mostColumns(busiest) {
  if (!busiest || busiest.weights.filter(Boolean).length > busiest.samples) return Infinity;
  return Math.max(FEWEST_COLUMNS, busiest.samples / SAMPLES_PER_COLUMN);
}

/**
 * The means of each few weights.
 * @param {Float64Array} weights
 * @param {number} step
 */
function columnMeans(weights, step) {
  return Array.from({ length: Math.ceil(weights.length / step) }, (_, column) => {
    const part = weights.subarray(column * step, (column + 1) * step);
    return part.reduce((sum, weight) => sum + weight, 0) / step;
  });
}

export class Timeline {
  /** @param {import("./store.js").Store} store */
  constructor(store) {
    this.store = store;
    this.canvas = typedById("lane-plot", HTMLCanvasElement);
    this.from = typedById("from", HTMLInputElement);
    this.to = typedById("to", HTMLInputElement);
    this.event = -1;
    /** @type {Lane[]} */
    this.lanes = [];
    this.laneHeight = 0;
    /** @type {[number, number] | null} Where a drag began, and where it is. */
    this.drag = null;
    this.inputs = new Inputs();
    this.listen();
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
  }

  /** @param {PointerEvent} pointer */
  bucketAt(pointer) {
    return (pointer.offsetX / this.canvas.clientWidth) * profile.buckets.count;
  }

  /** @param {[number, number]} drag A mere click selects everything. */
  endDrag(drag) {
    const { count } = profile.buckets;
    const [first, end] = [Math.max(0, Math.min(...drag)), Math.min(count, Math.max(...drag))];
    this.drag = null;
    if (((end - first) / count) * this.canvas.clientWidth < SHORTEST_DRAG) this.select(0, count);
    else this.select(first, end);
  }

  /**
   * Selects what the two fields say. An empty one means that end of the recording. While they are
   * out of order the reader is between the two, so both stay as typed.
   */
  read() {
    const { from, to } = this;
    const first = from.value ? secondsBucket(from.valueAsNumber) : 0;
    const end = to.value ? secondsBucket(to.valueAsNumber) : Math.max(first, profile.buckets.count);
    if (first > end) say("range-fault", "From is after To");
    else this.select(Math.max(0, first), Math.max(0, end));
  }

  /**
   * Selects whole buckets: at least one, unless the ends are the same.
   * @param {number} from
   * @param {number} to
   */
  select(from, to) {
    const narrow = from < to && Math.round(from) === Math.round(to);
    const first = narrow ? Math.floor(from) : Math.round(from);
    const end = narrow ? first + 1 : Math.round(to);
    this.inputs = new Inputs();
    this.store.update({ range: first > 0 || end < profile.buckets.count ? [first, end] : null });
  }

  render() {
    const { state, event, costs, narrowed } = this.store;
    if (!this.inputs.changed(costs, state.dark, innerWidth, devicePixelRatio)) return;
    byId("timeline").hidden = !profile.timed[state.event];
    if (!profile.timed[state.event]) return;
    if (this.event !== state.event) this.nameLanes();
    this.lanes.forEach(({ lane }, i) =>
      byId("lane-names").children[i].setAttribute("aria-pressed", `${lane === state.lane}`),
    );

    const [first, end] = state.range ?? [0, profile.buckets.count];
    this.from.value = `${bucketSeconds(first)}`;
    this.to.value = `${bucketSeconds(end)}`;
    say("range-fault", "");
    byId("clear-selection").hidden = !narrowed;
    const rest = narrowed
      ? `${percent(costs.weight.all / event.weight)} of the recording`
      : "drag to select a range";
    fill(byId("selection"), [
      element("b", "", counted(costs.samples.all, "sample")),
      `, ${amount(costs.weight.all, event.unit)} of ${event.name}`,
      element("span", narrowed ? "quiet" : "quiet hint", ` · ${rest}`),
    ]);
    this.draw();
    this.drawRuler();
  }

  nameLanes() {
    const { store } = this;
    this.event = store.state.event;
    this.lanes = gatherLanes(store.stacks.rows, this.event);
    this.laneHeight = this.lanes.length > 2 ? 20 : 30;
    const names = this.lanes.map(({ lane, weight }) => {
      const toggle = () => store.update({ lane: store.state.lane === lane ? null : lane });
      const name = button("plain", toggle, profile.lanes[lane]);
      name.title = `${profile.lanes[lane]}: ${percent(weight / store.event.weight)}. Click to select.`;
      return name;
    });
    byId("lanes").style.setProperty("--lane", `${this.laneHeight}px`);
    fill(byId("lane-names"), names);
  }

  draw() {
    const { lanes, laneHeight, drag } = this;
    const { lane: chosen, range } = this.store.state;
    const { count } = profile.buckets;
    const height = lanes.length * laneHeight;
    const context = freshContext(this.canvas, height);
    const width = this.canvas.clientWidth;
    const edge = (/** @type {number} */ bucket) => Math.round((bucket * width) / count);

    const step = Math.ceil(count / Math.max(1, Math.min(mostColumns(lanes[0]), width / 4)));
    const columns = lanes.map((lane) => columnMeans(lane.weights, step));
    const peak = columns.reduce((most, means) => Math.max(most, ...means), 0);
    const heat = themed("--heat");
    lanes.forEach(({ lane }, i) => {
      const base = (i + 1) * laneHeight - 1;
      context.fillStyle = themed("--line");
      context.fillRect(0, base, width, 1);
      context.fillStyle = `rgb(${heat} / ${chosen === null || chosen === lane ? 0.8 : 0.2})`;
      columns[i].forEach((mean, column) => {
        const bar = mean > 0 ? Math.max(1, (mean / peak) * (laneHeight - 4)) : 0;
        const x = edge(column * step);
        context.fillRect(x, base - bar, edge((column + 1) * step) - x, bar);
      });
    });

    const shown = drag ?? range;
    if (!shown) return;
    const [left, right] = [edge(Math.min(...shown)), edge(Math.max(...shown))];
    context.fillStyle = themed("--raised");
    context.globalAlpha = 0.7;
    context.fillRect(0, 0, left, height);
    context.fillRect(right, 0, width - right, height);
    context.globalAlpha = 1;
    context.fillStyle = themed("--text");
    for (const x of [left, right - 1]) context.fillRect(x, 0, 1, height);
  }

  drawRuler() {
    const width = Math.max(1, this.canvas.clientWidth);
    const [start, end] = [bucketSeconds(0), bucketSeconds(profile.buckets.count)];
    const least = ((end - start) * TICK_SPACING) / width;
    const power = 10 ** Math.floor(Math.log10(least));
    const step = power * ([1, 2, 5].find((factor) => factor * power >= least) ?? 10);
    const ticks = [];
    for (let i = 0; i < width / TICK_SPACING; i++) {
      const seconds = (Math.ceil(start / step) + i) * step;
      const x = ((seconds - start) / (end - start)) * width;
      if (x > width - TICK_SPACING / 2) break;
      const tick = element("span", "", `${Number(seconds.toPrecision(12))} s`);
      tick.style.left = `${x}px`;
      ticks.push(tick);
    }
    fill(byId("ruler"), ticks);
  }
}
