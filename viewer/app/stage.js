// Shows a page that opar has exported, by running that page's own script in this document.
import { byId } from "../page/dom.js";

/** @typedef {import("../page/model/analyzer.js").Analyzer} Analyzer */

/** @param {Blob} html */
async function parsePage(html) {
  return new DOMParser().parseFromString(await html.text(), "text/html");
}

export class Stage {
  /**
   * @param {import("./engine.js").Engine} engine
   * @param {Analyzer["askFor"]} askFor
   */
  constructor(engine, askFor) {
    this.engine = engine;
    this.askFor = askFor;
    this.life = new AbortController();
    /** @type {() => import("../page/model/analyzer.js").Selection | null} */
    this.selection = () => null;
  }

  /**
   * @param {import("./inputs.js").Inputs} inputs
   * @param {Analyzer["started"]} started
   * @returns {Analyzer}
   */
  analyzerOf(inputs, started) {
    const { signal } = this.life;
    /** @type {<T>(kind: string, words: string[], read: (output: Blob) => Promise<T>) => Promise<T>} */
    const ask = (kind, words, read) =>
      new Promise((resolve, reject) =>
        this.engine
          .run({ kind, words, signal, mounts: inputs.folder.mounts })
          .then(({ output }) => read(output))
          .then(
            (answer) => signal.aborted || resolve(answer),
            (error) => signal.aborted || reject(error),
          ),
      );
    return {
      signal,
      started,
      askFor: this.askFor,
      annotate: (name, part) =>
        ask("code", inputs.annotateWords(name, part), (json) => new Response(json).json()),
      pageOf: (part) => ask("range", inputs.stackWords(part), parsePage),
    };
  }

  /**
   * @param {import("./inputs.js").Inputs} inputs
   * @param {Blob} html
   * @param {boolean} keepsView Whether the choices in the address hold for it.
   */
  async show(inputs, html, keepsView) {
    const { body } = await parsePage(html);
    this.life.abort();
    this.life = new AbortController();

    const choices = new URLSearchParams(keepsView ? location.hash.slice(1) : "");
    const isDark = document.documentElement.dataset.theme === "dark";
    if (isDark !== matchMedia("(prefers-color-scheme: dark)").matches)
      choices.set("dark", `${isDark}`);
    if (location.hash || `${choices}`) history.replaceState(null, "", `#${choices}`);

    // A script that a parser of strings has made never runs.
    const script = Object.assign(document.createElement("script"), { type: "module" });
    const inert = body.querySelector("script[type=module]");
    script.textContent = inert?.textContent ?? "";
    inert?.remove();
    body.querySelector("noscript")?.remove();
    const [actions, messages] = [byId("file-actions"), byId("messages")];
    byId("stage").replaceChildren(...body.children);
    byId("theme").before(actions);
    actions.closest("header")?.after(messages);
    actions.hidden = false;
    byId("welcome").hidden = true;
    this.selection = await new Promise((started) => {
      Reflect.set(globalThis, "oparAnalyzer", this.analyzerOf(inputs, started));
      byId("stage").append(script);
    });
  }
}
