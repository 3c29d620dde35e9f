// The menu of exports. Its formats are those that `opar export --help` lists.
import { button, byId, element, fill, say, typedById } from "../page/dom.js";
import { amount } from "../page/format.js";
import { askWith, messageOf, whileBusy } from "./status.js";

const ARCHIVE = "opar";
/** @type {Record<string, string>} Any other format's name is its extension. */
const EXTENSIONS = {
  gmon: "gmon.out",
  pprof: "pb.gz",
  speedscope: "speedscope.json",
  firefox: "firefox.json",
  grafana: "grafana.csv",
  openmetrics: "prom",
};

/** @param {string} help Gives names and summaries. */
function formatsIn(help) {
  const list = help
    .split("\nFormats:\n")[1]
    .split("\n\n")[0]
    .replace(/\n(?=\S)/g, " ");
  return [...list.matchAll(/^ {2}(\S+) +(.*)/gm)].map(([, name, summary]) => [name, summary]);
}

/**
 * @param {Blob} blob
 * @param {string} name
 */
function download(blob, name) {
  const link = document.createElement("a");
  link.download = name;
  link.href = URL.createObjectURL(new Blob([blob], { type: "application/octet-stream" }));
  link.click();
  setTimeout(() => URL.revokeObjectURL(link.href), 60e3);
}

export class SaveMenu {
  /** @param {import("./engine.js").Engine} engine */
  constructor(engine) {
    this.engine = engine;
    this.ofSelection = typedById("save-selection", HTMLInputElement);
    /** @type {string[][] | null} */
    this.formats = null;
  }

  /**
   * @param {import("./inputs.js").Inputs} inputs
   * @param {import("../page/model/analyzer.js").Selection | null} selection
   */
  async open(inputs, selection) {
    this.formats ??= await whileBusy(this.engine, "Save", async (run) => {
      const words = ["export", "--help"];
      const { output } = await run({ words, prints: true, mounts: inputs.folder.mounts });
      return formatsIn(await output.text());
    });
    const part = selection?.part ?? null;
    const isNarrow = Boolean(part && (part.time || part.options.length > 1));
    this.ofSelection.disabled = !part;
    typedById(isNarrow ? "save-selection" : "save-whole", HTMLInputElement).checked = true;
    const lack = selection ? "these threads cannot be saved by themselves" : "nothing is selected";
    say("save-selection-text", part && selection ? selection.text : lack);

    const rows = [...this.formats, [ARCHIVE, "the whole profile as one archive, with its files"]];
    const buttons = rows.map(([format, summary]) => {
      const save = () => this.save(inputs, format, this.ofSelection.checked ? part : null);
      const made = button("option", save, element("b", "", format), element("span", "", summary));
      made.value = format;
      return made;
    });
    fill(byId("save-formats"), buttons);
    fill(byId("save-result"), []);
    await askWith("save");
  }

  /**
   * @param {import("./inputs.js").Inputs} inputs
   * @param {string} format
   * @param {import("../page/model/analyzer.js").Part | null} part
   */
  async save(inputs, format, part) {
    const isArchive = format === ARCHIVE;
    const words = isArchive ? inputs.archiveWords : inputs.exportWords(format, part);
    if (!isArchive && typedById("save-inverted", HTMLInputElement).checked)
      words.splice(2, 0, "--inverted");
    const stem = inputs.stem + (isArchive ? "-saved" : part ? "-selection" : "");
    const name = `${stem}.${EXTENSIONS[format] ?? format}`;
    const command = inputs.commandFor(words, name);
    fill(byId("save-result"), []);
    try {
      const { output, messages } = await whileBusy(this.engine, `Saving ${name}`, (run) =>
        run({ words, mounts: inputs.folder.mounts }),
      );
      download(output, name);
      const notes = messages.trim();
      fill(byId("save-result"), [
        element("p", "", `Saved ${name} (${amount(output.size, "bytes")}), as this would:`),
        element("code", "", command),
        notes && element("p", "warning", notes),
      ]);
    } catch (error) {
      fill(byId("save-result"), [messageOf(error) && element("p", "fault", messageOf(error))]);
    }
    byId("save-result").scrollIntoView({ block: "nearest" });
  }
}
