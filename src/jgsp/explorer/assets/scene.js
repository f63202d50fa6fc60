// The data, and the two matrix products that filter a signal. jgsp computed all the rest.

const ARRAYS = { float32: Float32Array, float64: Float64Array, int32: Int32Array };

function unpacked(_, value) {
  if (!value?.dtype) return value;
  const text = atob(value.base64);
  const bytes = new Uint8Array(text.length);
  for (let i = 0; i < text.length; i++) bytes[i] = text.charCodeAt(i);
  return new ARRAYS[value.dtype](bytes.buffer);
}

const clamp = (value, low, high) => Math.min(Math.max(value, low), high);
const largest = (values) => values.reduce((most, value) => Math.max(most, Math.abs(value)), 0);

/** One graph with its eigenpairs, signals and filters. */
class Scene {
  constructor(fields) {
    Object.assign(this, fields);
    this.size = this.nodes.length;
    // The copies of an eigenvalue are shown as one, since its vectors are an arbitrary choice.
    this.spaces = [];
    this.places.forEach((place, mode) => {
      if (place === this.spaces.at(-1)?.place) this.spaces.at(-1).count++;
      else this.spaces.push({ place, value: this.points[place], first: mode, count: 1 });
    });
  }

  vector(mode) {
    return this.vectors.subarray(mode * this.size, (mode + 1) * this.size);
  }

  spaceOf(mode) {
    return this.spaces.findLast((space) => space.first <= mode);
  }

  /** A filter's gain at each of `points`. */
  gains(filter, position) {
    const length = this.points.length;
    return filter.gains.subarray(position * length, (position + 1) * length);
  }

  /** Take a signal to the frequency domain, with its mean in the place of missing values. */
  analyse(given) {
    const known = given.filter((value) => !Number.isNaN(value));
    const mean = known.reduce((sum, value) => sum + value / known.length, 0);
    const values = Float64Array.from(given, (value) => (Number.isNaN(value) ? mean : value));
    const weighted = values.map((value, node) => value * this.mass[node]);
    const coefficients = Float64Array.from(this.places, (_, mode) => {
      const vector = this.vector(mode);
      let sum = 0;
      for (let node = 0; node < vector.length; node++) sum += vector[node] * weighted[node];
      return sum;
    });
    const amplitudes = this.spaces.map(({ first, count }) =>
      Math.hypot(...coefficients.subarray(first, first + count)),
    );
    const energy = weighted.reduce((sum, value, node) => sum + value * values[node], 0);
    const share = energy ? Math.hypot(...amplitudes) ** 2 / energy : 1;
    // An impulse on a large graph has small coefficients, and rounding errors to match.
    const rms = Math.hypot(...values) / Math.sqrt(values.length);
    const height = clamp(largest(coefficients), rms, largest(values));
    const noise = (this.isPartial ? 1e-5 : 1e-6) * height;
    const missing = given.length - known.length;
    return { given, values, coefficients, amplitudes, share, noise, missing, mean };
  }

  /** Weigh the coefficients and go back. Eigenvectors that the page lacks share the last gain. */
  filter({ values, coefficients, noise }, gains) {
    const rest = this.isPartial ? gains.at(-1) : 0;
    const result = values.map((value) => rest * value);
    coefficients.forEach((coefficient, mode) => {
      const weight = (gains[this.places[mode]] - rest) * coefficient;
      if (!weight) return;
      const vector = this.vector(mode);
      for (let node = 0; node < vector.length; node++) result[node] += weight * vector[node];
    });
    // A colour scale would stretch mere rounding into a pattern.
    return largest(result) < noise ? result.fill(0) : result;
  }
}
