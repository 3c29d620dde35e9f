// Saves a drawing as a PNG file, under a heading that says what it shows.
import { themed } from "../dom.js";

const PICTURE_MARGIN = 16;
const PICTURE_HEADING = 78;
const PICTURE_SCALE = 2;
const TALLEST_PICTURE = 8000; // browsers bound a canvas

/**
 * @param {{title: string, caption: string, legend: string[][]}} heading Labels and colours.
 * @param {number} width
 * @param {number} height
 * @param {(context: CanvasRenderingContext2D) => void} paint
 */
export function savePicture({ title, caption, legend }, width, height, paint) {
  const canvas = document.createElement("canvas");
  canvas.width = PICTURE_SCALE * (width + 2 * PICTURE_MARGIN);
  canvas.height =
    PICTURE_SCALE * (Math.min(height, TALLEST_PICTURE) + PICTURE_HEADING + PICTURE_MARGIN);
  const context = canvas.getContext("2d");
  if (!context) throw new Error("This browser cannot draw on a canvas");
  context.fillStyle = themed("--page");
  context.fillRect(0, 0, canvas.width, canvas.height);
  context.scale(PICTURE_SCALE, PICTURE_SCALE);
  context.translate(PICTURE_MARGIN, 0);

  const { fontFamily } = getComputedStyle(document.body);
  context.fillStyle = themed("--text");
  context.font = `bold 17px ${fontFamily}`;
  context.fillText(title, 0, 26, width);
  context.font = `12px ${fontFamily}`;
  context.fillText(caption, 0, 46, width);
  let x = 0;
  for (const [label, colour] of legend) {
    context.fillStyle = colour;
    context.fillRect(x, 57, 10, 10);
    context.fillStyle = themed("--quiet");
    context.fillText(label, x + 14, 66);
    x += context.measureText(label).width + 30;
  }
  context.translate(0, PICTURE_HEADING);
  paint(context);

  const link = document.createElement("a");
  link.download = "flame-graph.png";
  link.href = canvas.toDataURL();
  link.click();
}
