// opar-viewer.html: takes the user's files, has opar make the page of them, and shows that.
import { byId, say, typedById } from "../page/dom.js";
import { expand } from "../page/packed.js";
import { holdDrop } from "./drops.js";
import { Engine } from "./engine.js";
import { listFiles, nameItems } from "./files.js";
import { Inputs } from "./inputs.js";
import { askForDates, isLong, listPieces } from "./period.js";
import { fileItem, isProfile, itemsOfChoice } from "./picks.js";
import { SaveMenu } from "./saving.js";
import { Stage } from "./stage.js";
import { askWith, messageOf, showMessages, whileBusy } from "./status.js";

/** @typedef {import("./picks.js").Item} Item */
/** @typedef {"open" | "merge" | "baseline" | "debug" | "source" | "any"} Purpose */

const CHOOSERS = ["file-chooser", "folder-chooser"];

/** @param {string} id */
function embedded(id) {
  return expand(byId(id).textContent ?? "", "gzip");
}

function closeDialogs() {
  for (const dialog of document.querySelectorAll("dialog")) dialog.close();
}

class Viewer {
  constructor() {
    this.engine = new Engine();
    this.stage = new Stage(this.engine, (what) => this.choose(what, what === "source"));
    this.saveMenu = new SaveMenu(this.engine);
    /** @type {Inputs | null} Those of the page that is shown. */
    this.inputs = null;
    /** @type {Purpose} Of what the open file chooser will give. */
    this.purpose = "any";
    this.listenToControls();
    this.listenToDrops();
  }

  get isBusy() {
    return typedById("busy", HTMLDialogElement).open;
  }

  /**
   * Whatever fails leaves the screen as it was, with a message.
   * @param {() => unknown} action
   */
  async attempt(action) {
    if (this.isBusy) return;
    closeDialogs();
    try {
      await action();
    } catch (error) {
      showMessages(messageOf(error), true);
    }
  }

  listenToControls() {
    /** @type {Record<string, () => unknown>} */
    const actions = {
      "open-example": () => this.openExample(),
      "open-files": () => this.showFiles(),
      "open-save": () => this.showSaveMenu(),
      "open-period": () => this.changeDates("profile"),
      "compare-period": () => this.changeDates("baseline"),
      "open-licences": async () => {
        say("licence-text", await embedded("licence-data").text());
        await askWith("licences");
      },
    };
    for (const [id, action] of Object.entries(actions))
      byId(id).addEventListener("click", () => this.attempt(action));
    for (const control of document.querySelectorAll("[data-choose]")) {
      const [purpose, what] = `${control.getAttribute("data-choose")}`.split(" ");
      const choose = () => this.choose(/** @type {Purpose} */ (purpose), what === "folder");
      control.addEventListener("click", choose);
    }
    for (const chooser of CHOOSERS.map((id) => typedById(id, HTMLInputElement)))
      chooser.addEventListener("change", () => {
        const [files, purpose] = [[...(chooser.files ?? [])], this.purpose];
        [chooser.value, this.purpose] = ["", "any"];
        if (files.length) this.receive(() => itemsOfChoice(files), purpose);
      });
    byId("dismiss").addEventListener("click", () => showMessages(""));
    addEventListener("keydown", (key) => {
      if (!(key.ctrlKey || key.metaKey) || key.shiftKey || key.altKey) return;
      if (key.key === "o") this.choose("open", false);
      else if (key.key === "s" && this.inputs) this.attempt(() => this.showSaveMenu());
      else return;
      key.preventDefault();
    });
  }

  listenToDrops() {
    const veil = byId("drop-veil");
    /** @param {DragEvent} drag */
    const hover = (drag) => {
      if (!drag.dataTransfer?.types.includes("Files")) return;
      drag.preventDefault();
      drag.dataTransfer.dropEffect = this.isBusy ? "none" : "copy";
      say("drop-title", this.inputs ? "Drop to add" : "Drop to open");
      veil.hidden = this.isBusy;
    };
    addEventListener("dragenter", hover);
    addEventListener("dragover", hover);
    addEventListener("dragleave", ({ relatedTarget }) => (veil.hidden ||= !relatedTarget));
    addEventListener("drop", (drop) => {
      veil.hidden = true;
      if (!drop.dataTransfer?.types.includes("Files")) return;
      drop.preventDefault();
      this.receive(holdDrop(drop.dataTransfer), "any");
    });
  }

  /**
   * @param {Purpose} purpose
   * @param {boolean} wantsFolder
   */
  choose(purpose, wantsFolder) {
    if (this.isBusy) return;
    closeDialogs();
    this.purpose = purpose;
    byId(CHOOSERS[Number(wantsFolder)]).click();
  }

  /**
   * @param {(signal: AbortSignal) => Promise<Item[]>} gather
   * @param {Purpose} purpose
   */
  receive(gather, purpose) {
    this.attempt(async () => {
      performance.mark("received");
      const items = await whileBusy(this.engine, "Looking at the files", (_, signal) =>
        gather(signal),
      );
      if (items.length) await this.take(items, purpose);
    });
  }

  /**
   * @param {Item[]} items
   * @param {Purpose} purpose
   */
  async take(items, purpose) {
    const present = this.inputs?.chosen;
    let profiles = items.filter(isProfile);
    let extras = items.filter((item) => !isProfile(item));
    if (purpose === "debug" || purpose === "source") {
      [profiles, extras] = [[], items.map((item) => ({ ...item, kind: purpose }))];
    } else if (!profiles.length && (!present || purpose !== "any")) {
      [profiles, extras] = [items, []]; // opar says what they are instead
    }
    if (present && !profiles.length)
      return this.load({ ...present, extras: [...present.extras, ...extras] });

    const use = !present ? "open" : purpose === "any" ? await this.askForUse(profiles) : purpose;
    if (!use) return;
    const before = present && use === "merge" ? present.profile : { items: [], dates: null };
    const side = await this.sideOf([...before.items, ...profiles], before.dates, false);
    if (!side) return;
    if (!present || use === "open")
      return this.load({ profile: side, baseline: null, extras }, !present);
    const changed = use === "merge" ? { profile: side } : { baseline: side };
    const swapped = { profile: side, baseline: present.profile };
    const sides = use === "newer" ? swapped : changed;
    await this.load({ ...present, ...sides, extras: [...present.extras, ...extras] });
  }

  /** @param {Item[]} items */
  askForUse(items) {
    say("use-title", nameItems(items));
    for (const name of document.querySelectorAll("#use .present"))
      name.textContent = nameItems(this.inputs?.chosen.profile.items ?? items);
    return askWith("use");
  }

  /**
   * Null if the user declines to choose a range of time.
   * @param {Item[]} items
   * @param {import("./inputs.js").Dates | null} present
   * @param {boolean} alwaysAsks
   */
  async sideOf(items, present, alwaysAsks) {
    if (!items.some(({ kind }) => kind === "store")) return { items, dates: null };
    const name = nameItems(items);
    const pieces = await whileBusy(this.engine, `Opening ${name}`, (run) => listPieces(items, run));
    if (!pieces.length || !(alwaysAsks || isLong(pieces))) return { items, dates: present };
    const dates = await askForDates(`Which part of ${name}?`, pieces, present);
    return dates === undefined ? null : { items, dates };
  }

  /** @param {"profile" | "baseline"} which Gets a range of the profile's store. */
  async changeDates(which) {
    if (!this.inputs) return;
    const { chosen } = this.inputs;
    const side = await this.sideOf(chosen.profile.items, chosen[which]?.dates ?? null, true);
    if (side) await this.load({ ...chosen, [which]: side });
  }

  /**
   * @param {import("./inputs.js").Chosen} chosen
   * @param {boolean} keepsView
   */
  async load(chosen, keepsView = true) {
    const inputs = new Inputs(chosen);
    await whileBusy(this.engine, `Opening ${nameItems(chosen.profile.items)}`, async (run) => {
      const additions = await inputs.enrich(run);
      const words = inputs.pageWords;
      const { output, messages, status } = await run({ words, mounts: inputs.folder.mounts });
      const added = chosen.extras.filter((item) => !this.inputs?.chosen.extras.includes(item));
      const news = added.length ? `Added ${nameItems(added)}, for names and code.\n` : "";
      showMessages(news + additions + messages, status !== 0);
      const hasStore = chosen.profile.items.some(({ kind }) => kind === "store");
      byId("open-period").hidden = byId("compare-period").hidden = !hasStore;
      this.inputs = inputs;
      await this.stage.show(inputs, output, keepsView);
    });
  }

  async openExample() {
    const example = await fileItem("example.opar", await embedded("example-data").blob());
    await this.take([example], "open");
  }

  async showFiles() {
    if (!this.inputs) return;
    listFiles(this.inputs.chosen, (chosen) => this.attempt(() => this.load(chosen)));
    await askWith("files");
  }

  async showSaveMenu() {
    if (this.inputs) await this.saveMenu.open(this.inputs, this.stage.selection());
  }
}

/** Until there is a page, which then has the switch. */
function offerThemes() {
  const preference = matchMedia("(prefers-color-scheme: dark)");
  const { dataset } = document.documentElement;
  /** @param {boolean} isDark */
  const use = (isDark) => {
    if (byId("welcome").hidden) return;
    dataset.theme = isDark ? "dark" : "light";
    say("welcome-theme", isDark ? "Light" : "Dark");
  };
  const flip = () => use(dataset.theme !== "dark");
  use(preference.matches);
  preference.addEventListener("change", ({ matches }) => use(matches));
  byId("welcome-theme").addEventListener("click", flip);
  addEventListener("keydown", (key) => key.key === "t" && !key.ctrlKey && !key.metaKey && flip());
}

offerThemes();
new Viewer();
performance.mark("ready");
