// The controls, and keeping the views in step with them.

const TABLE_ROWS = 100;
const SUGGESTIONS = 20;

const data = JSON.parse(byId("data").textContent, unpacked);
const scenes = data.scenes.map((fields) => new Scene(fields));
const state = { source: null, signal: 0, node: 0, mode: 1, filter: 0 };
const positions = scenes[0].filters.map((filter) => filter.start);
let scene, camera, input, result, pairing;

const [inputView, resultView] = ["input", "result"].map(
  (id) =>
    new GraphView(byId(id), {
      pick: (node) => setInput({ source: "Impulse", node }),
      describe: (node) => [
        ["input", inputAt(node)],
        ["result", resultAt(node)],
      ],
      moved: draw,
    }),
);
const spectrumView = new SpectrumView(byId("spectrum"), ({ first, count }) => {
  // Picking a repeated eigenvalue again gives its next vector.
  const isAgain = state.source === "Eigenvector" && scene.spaceOf(state.mode).first === first;
  setInput({
    source: "Eigenvector",
    mode: first + (isAgain ? (state.mode - first + 1) % count : 0),
  });
});

function inputAt(node) {
  if (Number.isNaN(input.given[node])) return "missing";
  const value = input.values[node];
  return state.source === "Eigenvector" ? printed(value, input.noise) : printed(value, 0, 7);
}

function resultAt(node) {
  return printed(result[node], input.noise / 10);
}

/** Fill a group of radio buttons. */
function offer(id, names, chosen, choose) {
  byId(id).replaceChildren(
    ...names.map((name, index) => {
      const radio = Object.assign(element("input"), { type: "radio", name: id, value: name });
      radio.checked = index === chosen;
      radio.addEventListener("change", () => choose(index));
      return element("label", radio, name);
    }),
  );
}

function setScene(index) {
  scene = scenes[index];
  camera = new Camera(scene);
  byId("summary").textContent = scene.summary;
  byId("notes").replaceChildren(...scene.notes.map((note) => element("li", note)));
  byId("signal").replaceChildren(...scene.signals.map(({ name }) => element("option", name)));
  byId("mode").max = scene.places.length - 1;
  const sources = ["Signal", "Impulse", "Eigenvector"].slice(scene.signals.length ? 0 : 1);
  offer("sources", sources, 0, (i) => setInput({ source: sources[i] }));
  offer(
    "filters",
    scene.filters.map(({ name }) => name),
    state.filter,
    setFilter,
  );
  setInput({
    source: state.source ?? sources[0],
    node: scene.hub,
    mode: scene.spaces[1]?.first ?? 0,
  });
}

/** Give the chosen input's values, and words for it. */
function chosenInput() {
  if (state.source === "Signal")
    return [scene.signals[state.signal].values, scene.signals[state.signal].name];
  if (state.source === "Impulse") {
    const impulse = Float64Array.from(scene.nodes, (_, node) => node === state.node);
    return [impulse, `impulse at ${scene.nodes[state.node]}`];
  }
  const { value, first, count } = scene.spaceOf(state.mode);
  const copies = count > 1 ? ` (${state.mode - first + 1} of ${count} with this λ)` : "";
  return [scene.vector(state.mode), `eigenvector ${state.mode}, λ = ${printed(value)}${copies}`];
}

function setInput(change) {
  Object.assign(state, change);
  state.mode = clamp(state.mode, 0, scene.places.length - 1);
  const [values, caption] = chosenInput();
  input = scene.analyse(values);

  const filled = ` (${input.missing} missing, filtered as the mean, ${printed(input.mean)})`;
  byId("input-caption").textContent = caption + (input.missing ? filled : "");
  byId("spectrum-caption").textContent = scene.isPartial
    ? `the lowest part only, with ${printed(100 * input.share, 1e-3, 3)} % of the input's energy`
    : `click for an eigenvector${scene.power === 1 ? "" : "; λ is on a square-root axis"}`;
  for (const radio of byId("sources").querySelectorAll("input"))
    radio.checked = radio.value === state.source;
  for (const row of document.querySelectorAll("[data-source]"))
    row.hidden = row.dataset.source !== state.source;
  byId("signal").selectedIndex = state.signal;
  byId("node").value = scene.nodes[state.node];
  byId("node").ariaInvalid = false;
  byId("mode").value = state.mode;
  byId("mode").ariaValueText = caption;
  setFilter(state.filter);
}

function setFilter(index) {
  state.filter = index;
  const [filter, position] = [scene.filters[index], positions[index]];
  const setting = filter.settings[position];
  Object.assign(byId("parameter"), {
    max: filter.settings.length - 1,
    value: position,
    ariaValueText: setting,
  });
  byId("setting").textContent = setting;
  byId("result-caption").textContent = `gain ${filter.formula}`;
  const gains = scene.gains(filter, position);
  result = scene.filter(input, gains);
  if (pairing !== `${state.source} ${index}`) {
    // One scale shows what a filter takes away, but would hide a result that is far smaller.
    const keepsMean = scene.gains(filter, filter.start)[0] === 1;
    byId("shared").checked =
      state.source === "Eigenvector" || (state.source === "Signal" && keepsMean);
    pairing = `${state.source} ${index}`;
  }
  draw();
}

function draw() {
  const marked = state.source === "Impulse" ? state.node : -1;
  const scale = (values) =>
    colourScale(byId("shared").checked ? [input.values, result] : [values], input.noise);
  inputView.draw(camera, input.given, scale(input.values), marked);
  resultView.draw(camera, result, scale(result), marked);
  spectrumView.draw(
    scene,
    input.amplitudes,
    scene.gains(scene.filters[state.filter], positions[state.filter]),
  );
  if (byId("table").open) tabulate();
}

function tabulate() {
  const nodes = [...scene.nodes.keys()];
  const isLong = nodes.length > TABLE_ROWS;
  if (isLong) nodes.sort((a, b) => Math.abs(result[b]) - Math.abs(result[a]));
  const row = (node) =>
    element(
      "tr",
      ...[scene.nodes[node], inputAt(node), resultAt(node)].map((text) => element("td", text)),
    );
  byId("table").querySelector("caption").textContent = isLong
    ? `The ${TABLE_ROWS} results of largest magnitude`
    : "";
  byId("table")
    .querySelector("tbody")
    .replaceChildren(...nodes.slice(0, TABLE_ROWS).map(row));
}

function zoom(factor) {
  const middle = [camera.width / 2, camera.height / 2];
  if (state.source === "Impulse" && factor > 1) {
    const [x, y] = camera.place(state.node);
    camera.pan(middle[0] - x, middle[1] - y);
  }
  camera.magnify(factor, middle);
  draw();
}

const on = (id, type, listener) =>
  byId(id).addEventListener(type, ({ target }) => listener(target));
on("signal", "change", (menu) => setInput({ signal: menu.selectedIndex }));
on("mode", "input", (slider) => setInput({ mode: slider.valueAsNumber }));
on("previous", "click", () => setInput({ mode: state.mode - 1 }));
on("next", "click", () => setInput({ mode: state.mode + 1 }));
on("node", "input", (field) => {
  const node = scene.nodes.indexOf(field.value);
  const matches = scene.nodes.filter((name) =>
    name.toLowerCase().includes(field.value.toLowerCase()),
  );
  byId("node-names").replaceChildren(
    ...matches.slice(0, SUGGESTIONS).map((name) => new Option("", name)),
  );
  if (node < 0) field.ariaInvalid = true;
  else setInput({ node });
});
on("parameter", "input", (slider) => {
  positions[state.filter] = slider.valueAsNumber;
  setFilter(state.filter);
});
on("shared", "change", draw);
on("zoom-in", "click", () => zoom(2));
on("zoom-out", "click", () => zoom(0.5));
on("table", "toggle", tabulate);

document.title = byId("title").textContent = data.title;
if (scenes.length > 1)
  offer(
    "scenes",
    scenes.map(({ name }) => name),
    0,
    setScene,
  );
setScene(0);
new ResizeObserver(draw).observe(inputView.canvas);
