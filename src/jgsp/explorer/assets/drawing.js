// What the views share: elements, numbers as text, colours, canvases and the tooltip.

const byId = (id) => document.getElementById(id);
const ink = (name) => getComputedStyle(document.documentElement).getPropertyValue(`--${name}`);
const ARROWS = { ArrowLeft: -1, ArrowUp: -1, ArrowRight: 1, ArrowDown: 1 };

/** Strings among the children become text, never markup. */
function element(tag, ...children) {
  const made = document.createElement(tag);
  made.append(...children);
  return made;
}

/** Print up to `digits` digits, but none that lies below `noise`. */
function printed(value, noise = 0, digits = 5) {
  if (Math.abs(value) <= noise) return "0";
  const sound = Math.ceil(Math.log10(Math.abs(value) / noise));
  const rounded = Number(value.toPrecision(clamp(sound, 1, digits)));
  const isPlain = Math.abs(rounded) >= 1e-4 && Math.abs(rounded) < 1e7;
  return (isPlain ? String(rounded) : rounded.toExponential()).replace(/^-/, "−");
}

const SHADES = 48; // On either side of the neutral colour.
const STOPS = [
  [16, 56, 112],
  [44, 116, 184],
  [140, 190, 224],
  [240, 238, 232],
  [246, 178, 107],
  [218, 84, 48],
  [128, 16, 36],
];
const PALETTE = Array.from({ length: 2 * SHADES + 1 }, (_, shade) => {
  const place = (shade / (2 * SHADES)) * (STOPS.length - 1);
  const stop = Math.min(Math.floor(place), STOPS.length - 2);
  const mixed = STOPS[stop].map((part, i) => part + (STOPS[stop + 1][i] - part) * (place - stop));
  return `rgb(${mixed.map(Math.round)})`;
});

/** Colours for these signals: blue to red about zero if signs differ, and else one half of that. */
function colourScale(signals, noise) {
  let low = Infinity;
  let high = -Infinity;
  for (const values of signals) {
    for (const value of values) [low, high] = [Math.min(low, value), Math.max(high, value)];
  }
  if (high - low <= noise) [low, high] = [Math.min(low, 0), Math.max(high, 0)];
  let [first, last] = high <= noise && low < -noise ? [0, SHADES] : [SHADES, 2 * SHADES];
  if (low < -noise && high > noise) {
    high = Math.max(high, -low);
    [low, first] = [-high, 0];
  }
  const shade = (value) => first + Math.round(((last - first) * (value - low)) / (high - low || 1));
  return { low, high, noise, shade, colours: PALETTE.slice(first, last + 1) };
}

/** Clear a canvas and match it to the screen's pixels; give a pen that counts in CSS pixels. */
function freshPen(canvas, width, height) {
  canvas.width = Math.max(1, Math.round(width * devicePixelRatio));
  canvas.height = Math.max(1, Math.round(height * devicePixelRatio));
  const pen = canvas.getContext("2d");
  pen.scale(devicePixelRatio, devicePixelRatio);
  pen.font = "12px system-ui, sans-serif";
  pen.textAlign = "center";
  pen.textBaseline = "middle";
  return pen;
}

/** Show a heading and pairs of label and value, beside a point of a canvas. */
function showTip(canvas, x, y, heading, rows) {
  const tip = byId("tip");
  const cells = rows.flatMap(([label, value]) => [
    element("span", label),
    element("output", value),
  ]);
  tip.replaceChildren(element("strong", heading), ...cells);
  const box = canvas.getBoundingClientRect();
  const fitted = (at, length, room) =>
    Math.max(0, at + 24 + length < room ? at + 16 : at - 16 - length);
  tip.style.left = `${fitted(box.left + x, tip.offsetWidth, innerWidth)}px`;
  tip.style.top = `${fitted(box.top + y, tip.offsetHeight, innerHeight)}px`;
}

const hideTip = () => byId("tip").replaceChildren();

/**
 * Let the pointer and the keyboard move a cursor over a view's items, and pick one.
 * The view has `canvas`, `count`, `cursor`, `nearest(x, y)` and `point(item)`; -1 is no item.
 */
function makePickable(view, pick) {
  const { canvas } = view;
  const under = (event) => view.nearest(event.offsetX, event.offsetY);
  canvas.addEventListener("pointermove", (event) => view.point(under(event)));
  canvas.addEventListener("pointerleave", () => view.point(-1));
  canvas.addEventListener("blur", () => view.point(-1));
  canvas.addEventListener("click", (event) => {
    if (view.wasDragged || under(event) < 0) return;
    pick(under(event));
    view.point(under(event));
  });
  canvas.addEventListener("keydown", (event) => {
    const last = view.count - 1;
    if (event.key in ARROWS) view.point(clamp(view.cursor + ARROWS[event.key], 0, last));
    else if (event.key === "Home" || event.key === "End")
      view.point(event.key === "End" ? last : 0);
    else if (event.key === "Escape") view.point(-1);
    else if (["Enter", " "].includes(event.key) && view.cursor >= 0) {
      pick(view.cursor);
      view.point(view.cursor);
    } else return;
    event.preventDefault();
  });
}
