// A signal drawn on the graph.

const MAX_ZOOM = 256;
const LABELLED_NODES = 40;

/** Where the nodes lie on the screen, and a picture of the edges. Both graph views share it. */
class Camera {
  constructor(scene) {
    this.scene = scene;
    this.zoom = 1;
    this.centre = [0, 0];
    this.backdrop = element("canvas");
    this.extent = [0, 1].map(
      (axis) => 2 * largest(scene.positions.filter((_, i) => i % 2 === axis)),
    );
  }

  /** Zoom by a factor, keeping a point of the screen in its place. */
  magnify(factor, [x, y]) {
    const zoom = clamp(this.zoom * factor, 1, MAX_ZOOM);
    const share = 1 - this.zoom / zoom;
    this.pan((this.width / 2 - x) * share, (this.height / 2 - y) * share);
    this.zoom = zoom;
    if (zoom === 1) this.centre = [0, 0];
  }

  pan(right, down) {
    const moves = [-right / this.unit, down / this.unit];
    this.centre = this.centre.map((at, axis) =>
      clamp(at + moves[axis], -this.extent[axis] / 2, this.extent[axis] / 2),
    );
  }

  place(node) {
    const { positions } = this.scene;
    return [
      this.width / 2 + (positions[2 * node] - this.centre[0]) * this.unit,
      this.height / 2 - (positions[2 * node + 1] - this.centre[1]) * this.unit,
    ];
  }

  /** Fit the graph to a canvas. Edges are many, so they are drawn only if something has moved. */
  frame(width, height) {
    const pose = String([width, height, devicePixelRatio, this.zoom, this.centre]);
    if (pose === this.pose) return;
    const { size, edges, negativeEdges } = this.scene;
    const radius = (zoom) =>
      clamp((0.22 * Math.min(width, height) * Math.sqrt(zoom)) / Math.sqrt(size), 1.5, 15);
    const fit = (room, extent) => Math.max(room - 2 * radius(1) - 16, 1) / Math.max(extent, 1e-3);
    const unit = this.zoom * Math.min(fit(width, this.extent[0]), fit(height, this.extent[1]));
    Object.assign(this, { pose, width, height, unit, radius: radius(this.zoom) });

    const pen = freshPen(this.backdrop, width, height);
    const count = (edges.length + negativeEdges.length) / 2;
    pen.strokeStyle = ink("edge");
    pen.lineWidth = count < 100 ? 1.5 : 1 / devicePixelRatio;
    pen.globalAlpha = clamp(25 * Math.sqrt(this.zoom / count), 0.08, 0.8);
    for (const [ends, dashes] of [
      [edges, []],
      [negativeEdges, [4, 4]],
    ]) {
      pen.setLineDash(dashes);
      for (let i = 0; i < ends.length; i += 2) {
        pen.beginPath();
        pen.moveTo(...this.place(ends[i]));
        pen.lineTo(...this.place(ends[i + 1]));
        pen.stroke();
      }
    }
  }
}

class GraphView {
  /** `describe(node)` gives a tooltip's rows, and `moved()` hears of the camera's moves. */
  constructor(card, { pick, describe, moved }) {
    Object.assign(this, {
      card,
      describe,
      moved,
      canvas: card.querySelector("canvas"),
      cursor: -1,
    });
    makePickable(this, pick);
    let start = null;
    let last = null;
    this.canvas.addEventListener("pointerdown", (event) => {
      start = last = event;
      this.wasDragged = false;
      this.canvas.setPointerCapture(event.pointerId);
    });
    this.canvas.addEventListener("lostpointercapture", () => (start = null));
    this.canvas.addEventListener("pointermove", (event) => {
      if (!start || this.camera.zoom === 1) return;
      this.wasDragged ||= Math.hypot(event.x - start.x, event.y - start.y) > 4;
      if (!this.wasDragged) return;
      this.camera.pan(event.x - last.x, event.y - last.y);
      last = event;
      this.point(-1);
      moved();
    });
    this.canvas.addEventListener(
      "wheel",
      (event) => {
        if (!event.ctrlKey && !event.metaKey) return; // A plain wheel scrolls the page.
        event.preventDefault();
        this.camera.magnify(2 ** clamp(-event.deltaY / 50, -0.5, 0.5), [
          event.offsetX,
          event.offsetY,
        ]);
        this.point(-1);
        moved();
      },
      { passive: false },
    );
  }

  get count() {
    return this.camera.scene.size;
  }

  nearest(x, y) {
    let [best, reach] = [-1, this.camera.radius + 10];
    for (let node = 0; node < this.count; node++) {
      const [nodeX, nodeY] = this.camera.place(node);
      const distance = Math.hypot(nodeX - x, nodeY - y);
      if (distance < reach) [best, reach] = [node, distance];
    }
    return best;
  }

  point(node) {
    this.cursor = node;
    const ring = this.card.querySelector(".cursor");
    ring.hidden = node < 0;
    if (node < 0) return hideTip();
    const { scene, radius, width, height } = this.camera;
    const [x, y] = this.camera.place(node);
    const side = `${2 * radius + 8}px`;
    Object.assign(ring.style, { left: `${x}px`, top: `${y}px`, width: side, height: side });
    showTip(
      this.canvas,
      clamp(x, 0, width),
      clamp(y, 0, height),
      scene.nodes[node],
      this.describe(node),
    );
  }

  /** Draw values, in which NaN is missing, and ring the node `marked` if there is one. */
  draw(camera, values, scale, marked) {
    this.camera = camera;
    const { clientWidth: width, clientHeight: height } = this.canvas;
    camera.frame(width, height);
    this.canvas.classList.toggle("zoomed", camera.zoom > 1);
    const pen = freshPen(this.canvas, width, height);
    pen.drawImage(camera.backdrop, 0, 0, width, height);

    const { radius, scene } = camera;
    const shades = Array.from(values, scale.shade);
    const strength = (node) => Math.abs(shades[node] - SHADES) || 0;
    const circle = (node, size) => {
      pen.beginPath();
      pen.arc(...camera.place(node), size, 0, 2 * Math.PI);
    };
    pen.strokeStyle = ink("edge");
    pen.lineWidth = Math.min(radius / 6, 1);
    // Strong colours go on top, where a crowd cannot hide them.
    for (const node of [...shades.keys()].sort((a, b) => strength(a) - strength(b))) {
      const isMissing = Number.isNaN(values[node]);
      pen.fillStyle = isMissing ? ink("edge") : PALETTE[shades[node]];
      circle(node, isMissing ? radius / 2 : radius);
      pen.fill();
      if (scene.size < 5000 * camera.zoom) pen.stroke();
      if (scene.size > LABELLED_NODES || isMissing) continue;
      if (pen.measureText(scene.nodes[node]).width > 1.8 * radius) continue;
      pen.fillStyle = strength(node) > 0.6 * SHADES ? "white" : ink("ink");
      pen.fillText(scene.nodes[node], ...camera.place(node));
    }
    if (marked >= 0) {
      pen.strokeStyle = ink("after");
      pen.lineWidth = 1.5;
      circle(marked, radius + 4);
      pen.stroke();
    }

    this.card.querySelector(".low").textContent = printed(scale.low, scale.noise);
    this.card.querySelector(".high").textContent = printed(scale.high, scale.noise);
    this.card.querySelector(".bar").style.background =
      `linear-gradient(to right, ${scale.colours})`;
  }
}
