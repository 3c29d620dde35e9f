// The reader's choices in the address, so that Back, reloading and links work. Every choice that
// differs from its default is there, under its own name.
import { analyzer } from "./analyzer.js";
import { profile } from "./data.js";

/** @typedef {import("./store.js").Choices} Choices */

// Browsers refuse a page that rewrites its address as fast as a held key repeats.
const SETTLE_MS = 150;

/** Tells this profile from another that is later saved under the same name. */
const STAMP = `${profile.functions.length}-${profile.events[0].weight.toString(36)}`;

/**
 * @param {unknown} value
 * @param {number} end
 */
function isIndex(value, end) {
  return Number.isInteger(value) && Number(value) >= 0 && Number(value) < end;
}

/** @param {unknown} value */
function isPath(value) {
  return Array.isArray(value) && value.every((step) => isIndex(step, profile.functions.length));
}

/**
 * The choices whose numbers mean something in this profile alone. Any other needs only the type of
 * its default.
 * @type {Record<string, (value: any) => boolean>}
 */
const NUMBERED = {
  event: (value) => isIndex(value, profile.events.length),
  lane: (value) => isIndex(value, profile.lanes.length),
  range: (value) =>
    Array.isArray(value) &&
    value.length === 2 &&
    value.every((end) => isIndex(analyzer ? Math.floor(end) : end, Infinity) && end === +end) &&
    value[0] <= value[1],
  shown: (value) =>
    value?.length === 2 &&
    isIndex(value[1], profile.buckets.count + 1) &&
    isIndex(value[0], value[1]),
  selected: (value) => isIndex(value, profile.functions.length),
  trail: isPath,
  zoom: isPath,
};

/** @param {string} text */
function parseValue(text) {
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}

export class Address {
  /** @param {Choices} defaults */
  constructor(defaults) {
    this.defaults = defaults;
    this.lastGesture = "";
    this.pending = "";
    this.timer = 0;
  }

  /** What is not valid in the address keeps its default. */
  read() {
    const given = new URLSearchParams(location.hash.slice(1));
    const choices = { ...this.defaults };
    for (const [key, usual] of Object.entries(this.defaults)) {
      const text = given.get(key);
      if (text === null) continue;
      const value = typeof usual === "string" ? text : parseValue(text);
      const valid = NUMBERED[key]
        ? given.get("of") === STAMP && NUMBERED[key](value)
        : typeof value === typeof usual;
      if (valid) Object.assign(choices, { [key]: value });
    }
    this.lastGesture = this.pending = "";
    return choices;
  }

  /** @param {Record<string, unknown>} choices */
  spell(choices) {
    const given = new URLSearchParams();
    for (const [key, usual] of Object.entries(this.defaults)) {
      const value = choices[key];
      if (JSON.stringify(value) !== JSON.stringify(usual))
        given.set(key, typeof value === "string" ? value : JSON.stringify(value));
    }
    if ([...given.keys()].some((key) => NUMBERED[key])) given.set("of", STAMP);
    return `#${given}`;
  }

  /**
   * @param {Choices} choices
   * @param {string} gesture Changes that follow each other under one name are one step for Back.
   */
  record(choices, gesture) {
    const hash = this.spell(choices);
    clearTimeout(this.timer);
    if (gesture && gesture === this.lastGesture) {
      this.pending = hash;
      this.timer = setTimeout(() => this.settle(), SETTLE_MS);
      return;
    }
    this.settle();
    if (hash === (location.hash || "#")) return;
    history.pushState(null, "", hash);
    this.lastGesture = gesture;
  }

  settle() {
    if (this.pending && !analyzer?.signal.aborted) history.replaceState(null, "", this.pending);
    this.pending = "";
  }
}
