// Building the document. Text only ever enters it as text nodes, so a name cannot become markup.

/** @typedef {Node | string | null | false} Child */

/** @param {string} id */
export function byId(id) {
  const found = document.getElementById(id);
  if (!found) throw new Error(`The page has no element "${id}"`);
  return found;
}

/**
 * @template {HTMLElement} T
 * @param {string} id
 * @param {new () => T} type
 */
export function typedById(id, type) {
  const found = byId(id);
  if (!(found instanceof type)) throw new Error(`"${id}" is no ${type.name}`);
  return found;
}

/**
 * @param {HTMLElement} parent
 * @param {Child[]} children Those that are null or false are left out.
 */
export function fill(parent, children) {
  parent.replaceChildren();
  for (const child of children) if (child) parent.append(child);
}

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {string} className
 * @param {...Child} children
 */
export function element(tag, className, ...children) {
  const made = document.createElement(tag);
  if (className) made.className = className;
  fill(made, children);
  return made;
}

/**
 * @param {string} className
 * @param {(click: MouseEvent) => void} action
 * @param {...Child} children
 */
export function button(className, action, ...children) {
  const made = element("button", className, ...children);
  made.type = "button";
  made.addEventListener("click", action);
  return made;
}

/**
 * Makes a row of buttons of which one is pressed, and returns the function that shows which.
 * @template T
 * @param {string} id
 * @param {[string, T][]} options
 * @param {(value: T) => void} choose
 * @returns {(value: T) => void}
 */
export function choice(id, options, choose) {
  /** @type {HTMLButtonElement[]} */
  const buttons = options.map(([label, value], i) =>
    button("", () => buttons[i].getAttribute("aria-pressed") === "true" || choose(value), label),
  );
  fill(byId(id), buttons);
  return (chosen) =>
    options.forEach(([, value], i) =>
      buttons[i].setAttribute("aria-pressed", `${value === chosen}`),
    );
}

/**
 * @param {string} id
 * @param {string} text The element is hidden if this is empty.
 */
export function say(id, text) {
  byId(id).textContent = text;
  byId(id).hidden = !text;
}

/**
 * @template {HTMLElement} T
 * @param {T} target
 * @param {number} share From 0 to 1.
 */
export function withBar(target, share) {
  target.classList.add("bar");
  target.style.setProperty("--share", `${Math.max(0, Math.min(100, 100 * share)) || 0}%`);
  return target;
}

/**
 * Whether a click is the second of a double click. What the first one hit may have moved since.
 * @param {MouseEvent} click
 */
export function isRepeat(click) {
  return click.detail > 1;
}

/** @param {string} colour */
export function swatch(colour) {
  const made = element("span", "swatch");
  made.style.background = colour;
  return made;
}

/** @param {string} name Of a custom property in controls.css. */
export function themed(name) {
  return getComputedStyle(document.documentElement).getPropertyValue(name);
}

/**
 * Clears a canvas and gives it the screen's resolution. The context draws in CSS pixels.
 * @param {HTMLCanvasElement} canvas
 * @param {number} height
 */
export function freshContext(canvas, height) {
  canvas.style.height = `${height}px`;
  canvas.width = Math.round(canvas.clientWidth * devicePixelRatio);
  canvas.height = Math.round(height * devicePixelRatio);
  const context = canvas.getContext("2d");
  if (!context) throw new Error("This browser cannot draw on a canvas");
  context.scale(devicePixelRatio, devicePixelRatio);
  return context;
}

/**
 * @param {MouseEvent} pointer
 * @param {Child[]} content
 */
export function showTooltip(pointer, content) {
  const tooltip = byId("tooltip");
  fill(tooltip, content);
  tooltip.hidden = false;
  const { offsetWidth: width, offsetHeight: height } = tooltip;
  const fitsBelow = pointer.clientY + height + 24 < innerHeight;
  tooltip.style.left = `${Math.max(4, Math.min(pointer.clientX + 12, innerWidth - width - 20))}px`;
  tooltip.style.top = `${pointer.clientY + (fitsBelow ? 18 : -height - 10)}px`;
}

export function hideTooltip() {
  byId("tooltip").hidden = true;
}
