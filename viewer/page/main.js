// Puts the views together, and handles the controls and keys that they share.
import { analyzer, partOf, WHILE_SHOWN } from "./model/analyzer.js";
import { ChangesView } from "./views/changes.js";
import { fieldText, onClock } from "./views/clock.js";
import { CodeView } from "./views/code.js";
import { Palette } from "./views/colours.js";
import { profile, unpack } from "./model/data.js";
import { Details } from "./views/details.js";
import { byId, element, fill, hideTooltip, say, typedById } from "./dom.js";
import { FlameView } from "./views/flame.js";
import { counted, percent } from "./format.js";
import { FunctionsView } from "./views/functions.js";
import { canChargeOwn } from "./model/own.js";
import { caveats, headings, RecordingView } from "./views/recording.js";
import { Store } from "./model/store.js";
import { Timeline } from "./views/timeline.js";

class Page {
  /** @param {Store} store */
  constructor(store) {
    this.store = store;
    const palette = new Palette(store.firstCosts.weight.functionLeaf);
    this.flame = new FlameView(store, palette);
    /** @type {Record<string, {render(): void}>} By the id of the panel, in the order of the tabs. */
    this.views = {
      flame: this.flame,
      functions: new FunctionsView(store, palette),
      code: new CodeView(store),
      recording: new RecordingView(store),
      ...(profile.differential && { changes: new ChangesView(store) }),
    };
    this.timeline = new Timeline(store);
    this.details = new Details(store);
    this.search = typedById("search", HTMLInputElement);
    this.events = typedById("event", HTMLSelectElement);
    this.keys = typedById("keys", HTMLDialogElement);

    fill(
      this.events,
      profile.events.map(({ name }) => new Option(name)),
    );
    byId("event-field").hidden = profile.events.length < 2;
    byId("own").hidden = !canChargeOwn();
    byId("changes-tab").hidden = !profile.differential;
    const nrCaveats = caveats(store).length;
    say("caveat", nrCaveats ? counted(nrCaveats, "caveat") : "");
    this.listen();
    store.onChange = () => this.render();
  }

  listen() {
    const { store, search, events } = this;
    const ids = Object.keys(this.views);
    ids.forEach((view, i) => {
      byId(`${view}-tab`).addEventListener("click", () => this.open(view));
      byId(`${view}-tab`).addEventListener("keydown", (key) => {
        const step = { ArrowLeft: -1, ArrowRight: 1 }[key.key];
        if (step) this.goTo(ids[(i + step + ids.length) % ids.length]);
      });
    });
    byId("caveat").addEventListener("click", () => store.update({ view: "recording" }));
    byId("theme").addEventListener("click", () => store.update({ dark: !store.state.dark }));
    byId("own").addEventListener("click", () => this.switchOwn());
    byId("help").addEventListener("click", () => this.keys.showModal());
    events.addEventListener("change", () => this.switchEvent(events.selectedIndex));
    search.addEventListener("input", () => store.update({ search: search.value }, "search"));
    search.addEventListener("keydown", ({ key }) => key === "Enter" && this.goToMatch());
    addEventListener("keydown", (key) => this.press(key), WHILE_SHOWN);
    addEventListener("resize", () => this.render(), WHILE_SHOWN);
    matchMedia("(prefers-color-scheme: dark)").addEventListener(
      "change",
      ({ matches }) => store.update({ dark: matches }),
      WHILE_SHOWN,
    );
  }

  /** The id of the visible panel. An address may name one that this page lacks. */
  get view() {
    const { view } = this.store.state;
    return Object.hasOwn(this.views, view) ? view : "flame";
  }

  goToMatch() {
    const { store } = this;
    const match = store.matches && store.heaviest(store.costs.weight.functionTotal, store.matches);
    if (match && this.view === "flame") this.flame.reveal(match);
    else if (match) store.pick(match);
  }

  /**
   * Unless the reader has picked a function, Code opens on one that has source.
   * @param {string} view
   */
  open(view) {
    const { store } = this;
    let { selected } = store.state;
    if (view === "code" && !store.state.picked) {
      const sourced = new Uint8Array(profile.functions.length);
      for (const number of profile.sourced) sourced[number] = 1;
      const { functionSelf, functionTotal } = store.costs.weight;
      selected =
        store.heaviest(functionSelf, sourced) || store.heaviest(functionTotal, sourced) || selected;
    }
    store.update({ view, selected });
  }

  /** @param {string} view */
  goTo(view) {
    this.open(view);
    byId(`${view}-tab`).focus();
  }

  /** @param {number} event */
  switchEvent(event) {
    // A selection made on the timeline could not be seen, or undone, without one.
    const selection = profile.timed[event] ? {} : { range: null, lane: null };
    this.store.update({ event, zoom: [], ...selection });
  }

  switchOwn() {
    const { store } = this;
    if (canChargeOwn()) store.update({ own: !store.state.own, zoom: [], object: "", file: "" });
  }

  /** Undoes one thing: the search, the zoom, or the selection on the timeline. */
  back() {
    const { store } = this;
    if (document.activeElement === this.search) this.focusView();
    if (store.state.search) store.update({ search: "" });
    else if (store.state.zoom.length) store.update({ zoom: [] });
    else store.update({ range: null, lane: null });
  }

  /** @param {KeyboardEvent} key */
  press(key) {
    const { store } = this;
    const { inverted, dark, event } = store.state;
    const typing =
      key.target instanceof HTMLInputElement || key.target instanceof HTMLSelectElement;
    if (key.altKey || key.ctrlKey || key.metaKey || document.querySelector("dialog[open]")) return;
    if (typing && key.key !== "Escape") return;
    /** @type {Record<string, () => void>} */
    const actions = {
      Escape: () => this.back(),
      "/": () => this.search.select(),
      "?": () => this.keys.showModal(),
      i: () => store.update({ view: "flame", inverted: !inverted, zoom: [] }),
      o: () => this.switchOwn(),
      t: () => store.update({ dark: !dark }),
      e: () => this.switchEvent((event + 1) % profile.events.length),
    };
    Object.keys(this.views).forEach((view, i) => (actions[i + 1] = () => this.goTo(view)));
    if (!actions[key.key]) return;
    key.preventDefault();
    actions[key.key]();
  }

  focusView() {
    const stop = byId(this.view).querySelector("[tabindex='0']");
    (stop instanceof HTMLElement ? stop : byId(`${this.view}-tab`)).focus({ preventScroll: true });
  }

  describeMatches() {
    const { matches, searchFault, costs, whole } = this.store;
    if (!matches) return searchFault;
    const { functionTotal, all } = costs.weight;
    const count = matches.filter((match, number) => match && functionTotal[number]).length;
    if (!count) return "No function matches";
    const share = percent(costs.weight.within(matches) / all);
    const unseen = this.view === "flame" && !this.flame.drawn((number) => matches[number] > 0);
    const hint = unseen ? ". None is drawn: Enter goes there" : "";
    return `${counted(count, "function")}, in ${share} of ${whole}${hint}`;
  }

  render() {
    const { state, searchFault } = this.store;
    const focused = document.activeElement;
    document.documentElement.dataset.theme = state.dark ? "dark" : "light";
    byId("theme").textContent = state.dark ? "Light" : "Dark";
    byId("own").setAttribute("aria-pressed", `${state.own}`);
    this.events.selectedIndex = state.event;
    if (this.search.value !== state.search) this.search.value = state.search;
    this.search.setAttribute("aria-invalid", `${searchFault !== ""}`);
    for (const view of Object.keys(this.views)) {
      byId(view).hidden = view !== this.view;
      byId(`${view}-tab`).setAttribute("aria-selected", `${view === this.view}`);
      byId(`${view}-tab`).tabIndex = view === this.view ? 0 : -1;
    }
    hideTooltip();
    this.details.render();
    this.timeline.render();
    this.views[this.view].render();
    say("matches", this.describeMatches());

    // The control that had the keyboard may be gone or hidden.
    const now = document.activeElement;
    if (focused !== document.body && (now === document.body || !now?.checkVisibility()))
      this.focusView();
  }
}

/**
 * Null if the reader sees what an export has without options.
 * @param {Store} store
 * @returns {import("./model/analyzer.js").Selection | null}
 */
function selectionOf({ state, event }) {
  const { range, lane, own } = state;
  if (!range && lane === null && !own && profile.events.length < 2) return null;
  const part = partOf(state);
  if (own) part?.options.push("--own");
  const words = [
    event.name,
    lane !== null && profile.lanes[lane],
    range && range.map(fieldText).join(" to ").replaceAll("T", " ") + (onClock ? "" : " s"),
    own && "own code",
  ];
  return { text: words.filter(Boolean).join(" · "), part };
}

async function start() {
  const { title, subtitle } = headings();
  document.title = title;
  say("title", title);
  say("subtitle", subtitle);
  const diffs = profile.differential
    ? { share: await unpack("share-data"), absolute: await unpack("absolute-data") }
    : null;
  const store = new Store(await unpack("stack-data"), diffs);
  new Page(store).render();
  analyzer?.started(() => selectionOf(store));
  performance.mark("drawn");
}

start().catch((error) => {
  byId("subtitle").after(element("p", "warning", `This browser cannot draw the profile: ${error}`));
  analyzer?.started(() => null);
  throw error;
});
