// The input's and the result's amplitude at each eigenvalue, under the filter's response.

const MARGIN = { left: 54, right: 34, top: 20, bottom: 24 };

/** Round numbers from 0 to `top`, about evenly spread on an axis of this power. */
function ticks(top, count, power = 1) {
  const rounded = (value) => {
    const unit = 10 ** Math.floor(Math.log10(value));
    return unit * [1, 2, 5, 10].find((step) => 1.5 * step * unit >= value);
  };
  const marks = Array.from({ length: 2 * count }, (_, i) =>
    power === 1 ? i * rounded(top / count) : i && rounded(top * (i / count) ** power),
  );
  return [...new Set(marks)].filter((mark) => mark <= top * 1.0001);
}

class SpectrumView {
  constructor(card, pick) {
    Object.assign(this, { canvas: card.querySelector("canvas"), cursor: -1 });
    makePickable(this, (index) => pick(this.scene.spaces[index]));
  }

  get count() {
    return this.scene.spaces.length;
  }

  across(value) {
    const room = this.canvas.clientWidth - MARGIN.left - MARGIN.right - 16;
    return MARGIN.left + 8 + room * (Math.max(value, 0) / this.scene.top) ** (1 / this.scene.power);
  }

  nearest(x) {
    const distances = this.scene.spaces.map(({ value }) => Math.abs(this.across(value) - x));
    return distances.indexOf(Math.min(...distances));
  }

  point(index) {
    this.cursor = index;
    if (index < 0) return hideTip();
    const { value, place, count } = this.scene.spaces[index];
    const [amplitude, gain] = [this.amplitudes[index], this.gains[place]];
    const noise = 1e-6 * largest(this.amplitudes);
    const heading = `λ = ${printed(value)}${count > 1 ? `, ${count} times` : ""}`;
    showTip(this.canvas, this.across(value), MARGIN.top, heading, [
      ["input", printed(amplitude, noise)],
      ["gain", printed(gain, 1e-7)],
      ["result", printed(amplitude * gain, noise)],
    ]);
  }

  draw(scene, amplitudes, gains) {
    Object.assign(this, { scene, amplitudes, gains });
    const { clientWidth: width, clientHeight: height } = this.canvas;
    const pen = freshPen(this.canvas, width, height);
    const [left, right, floor] = [MARGIN.left, width - MARGIN.right, height - MARGIN.bottom];
    const up = (share) => floor - (floor - MARGIN.top) * Math.min(share, 1);
    const line = (colour, thickness, points) => {
      Object.assign(pen, { strokeStyle: colour, lineWidth: thickness, lineJoin: "round" });
      pen.beginPath();
      for (const point of points) pen.lineTo(...point);
      pen.stroke();
    };
    const write = (colour, textAlign, text, x, y) => {
      Object.assign(pen, { fillStyle: ink(colour), textAlign });
      pen.fillText(text, x, y);
    };

    // A large mean would flatten every other stem, so its own is cut short and labelled.
    const others = largest(amplitudes.slice(1));
    const isCut = amplitudes[0] > 4 * others && others > 1e-5 * amplitudes[0];
    const tallest = (isCut ? 1.25 * others : largest(amplitudes)) || 1;
    for (const mark of ticks(tallest, 3)) {
      line(ink("line"), 1, [
        [left, up(mark / tallest)],
        [right, up(mark / tallest)],
      ]);
      write("faint", "right", printed(mark), left - 6, up(mark / tallest));
    }
    for (const mark of ticks(scene.top, width < 500 ? 4 : 8, scene.power)) {
      write("faint", "center", mark ? printed(mark) : "λ = 0", this.across(mark), floor + 14);
    }
    for (const mark of [0, 0.5, 1]) write("gain", "left", printed(mark), right + 6, up(mark));

    const curve = Array.from(scene.points, (value, i) => [this.across(value), up(gains[i])]);
    line(ink("gain"), 2, curve);
    pen.lineTo(curve.at(-1)[0], floor);
    pen.lineTo(curve[0][0], floor);
    pen.fillStyle = `${ink("gain")}12`;
    pen.fill();

    const thickness = clamp((right - left) / scene.spaces.length / 4, 1, 10);
    const places = scene.spaces.map(({ value }) => this.across(value));
    for (const [name, gain] of [
      ["before", () => 1],
      ["after", (place) => gains[place]],
    ]) {
      const colour = ink(name);
      scene.spaces.forEach(({ place }, i) => {
        const top = up((amplitudes[i] * gain(place)) / tallest);
        line(colour, thickness, [
          [places[i], floor],
          [places[i], top],
        ]);
      });
    }
    const rug = ink("faint");
    for (const x of places)
      line(rug, Math.min(thickness, 2), [
        [x, floor],
        [x, floor + 5],
      ]);
    if (isCut) write("faint", "left", `↑ ${printed(amplitudes[0], 0, 3)}`, places[0] - 4, 8);
  }
}
