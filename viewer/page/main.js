// Puts the views together, and handles the controls and keys that they share.
import { ChangesView } from "./changes.js";
import { CodeView } from "./code.js";
import { Palette } from "./colours.js";
import { profile, unpack } from "./data.js";
import { Details } from "./details.js";
import { byId, element, fill, hideTooltip, say, typedById } from "./dom.js";
import { FlameView } from "./flame.js";
import { counted, percent } from "./format.js";
import { FunctionsView } from "./functions.js";
import { caveats, headings, RecordingView } from "./recording.js";
import { Store } from "./store.js";
import { Timeline } from "./timeline.js";

class Page {
  /** @param {Store} store */
  constructor(store) {
    this.store = store;
    const palette = new Palette(store.costs.weight.functionSelf);
    /** @type {Record<string, {render(): void}>} By the id of the panel, in the order of the tabs. */
    this.views = {
      flame: new FlameView(store, palette),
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
      byId(`${view}-tab`).addEventListener("click", () => store.update({ view }));
      byId(`${view}-tab`).addEventListener("keydown", (key) => {
        const step = { ArrowLeft: -1, ArrowRight: 1 }[key.key];
        if (step) this.goTo(ids[(i + step + ids.length) % ids.length]);
      });
    });
    byId("caveat").addEventListener("click", () => store.update({ view: "recording" }));
    byId("theme").addEventListener("click", () => store.update({ dark: !store.state.dark }));
    byId("help").addEventListener("click", () => this.keys.showModal());
    events.addEventListener("change", () => this.switchEvent(events.selectedIndex));
    search.addEventListener("input", () => store.update({ search: search.value }));
    search.addEventListener("keydown", ({ key }) => {
      const selected = key === "Enter" && store.heaviest(store.costs.weight.functionTotal);
      if (selected) store.update({ selected });
    });
    addEventListener("keydown", (key) => this.press(key));
    addEventListener("resize", () => this.render());
    matchMedia("(prefers-color-scheme: dark)").addEventListener("change", ({ matches }) =>
      store.update({ dark: matches }),
    );
  }

  /** @param {string} view */
  goTo(view) {
    this.store.update({ view });
    byId(`${view}-tab`).focus();
  }

  /** @param {number} event */
  switchEvent(event) {
    // A selection made on the timeline could not be seen, or undone, without one.
    const selection = profile.timed[event] ? {} : { range: null, lane: null };
    this.store.update({ event, ...selection });
  }

  /** Undoes one thing: the search, the zoom, or the selection on the timeline. */
  back() {
    const { store } = this;
    if (document.activeElement === this.search) this.search.blur();
    this.search.value = "";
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
    if (key.altKey || key.ctrlKey || key.metaKey || this.keys.open) return;
    if (typing && key.key !== "Escape") return;
    /** @type {Record<string, () => void>} */
    const actions = {
      Escape: () => this.back(),
      "/": () => this.search.select(),
      "?": () => this.keys.showModal(),
      i: () => store.update({ view: "flame", inverted: !inverted, zoom: [] }),
      t: () => store.update({ dark: !dark }),
      e: () => this.switchEvent((event + 1) % profile.events.length),
    };
    Object.keys(this.views).forEach((view, i) => (actions[i + 1] = () => this.goTo(view)));
    if (!actions[key.key]) return;
    key.preventDefault();
    actions[key.key]();
  }

  describeMatches() {
    const { matches, costs } = this.store;
    if (!matches) return "";
    const { functionTotal, all } = costs.weight;
    const count = matches.filter((match, number) => match && functionTotal[number]).length;
    if (!count) return "No function matches";
    return `${counted(count, "function")}, ${percent(costs.weight.within(matches) / all)}`;
  }

  render() {
    const { state } = this.store;
    document.documentElement.dataset.theme = state.dark ? "dark" : "light";
    byId("theme").textContent = state.dark ? "Light" : "Dark";
    this.events.selectedIndex = state.event;
    for (const view of Object.keys(this.views)) {
      byId(view).hidden = view !== state.view;
      byId(`${view}-tab`).setAttribute("aria-selected", `${view === state.view}`);
      byId(`${view}-tab`).tabIndex = view === state.view ? 0 : -1;
    }
    say("matches", this.describeMatches());
    hideTooltip();
    this.details.render();
    this.timeline.render();
    this.views[state.view].render();
  }
}

async function start() {
  const { title, subtitle } = headings();
  document.title = title;
  say("title", title);
  say("subtitle", subtitle);
  const diffs = profile.differential
    ? { share: await unpack("share-data"), absolute: await unpack("absolute-data") }
    : null;
  new Page(new Store(await unpack("stack-data"), diffs)).render();
  performance.mark("drawn");
}

start().catch((error) => {
  byId("subtitle").after(element("p", "warning", `This browser cannot draw the profile: ${error}`));
  throw error;
});
