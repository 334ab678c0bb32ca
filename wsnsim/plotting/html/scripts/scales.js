// Scales, which turn a value into a share of an axis, and colour ramps.

function roundTicks(low, high, most, whole = false) {
  const least = Math.max((high - low) / most, whole ? 1 : 0);
  const decade = 10 ** Math.floor(Math.log10(least));
  const step = decade * [1, 2, 5, 10].find((digit) => digit * decade >= least * 0.999);
  const first = Math.ceil(low / step - 1e-9);
  const count = Math.floor(high / step + 1e-9) - first + 1;
  return count > 0 ? indices(count).map((k) => +((first + k) * step).toPrecision(12)) : [];
}

function decadeTicks(low, high, most) {
  const [bottom, top] = [Math.log10(low), Math.log10(high)];
  if (top - bottom < 1) return roundTicks(low, high, most);
  if (3 * (top - bottom) > most) return roundTicks(bottom, top, most, true).map((e) => 10 ** e);
  return roundTicks(Math.floor(bottom), top, most, true)
    .flatMap((exponent) => [1, 2, 5].map((digit) => digit * 10 ** exponent))
    .filter((tick) => tick >= low && tick <= high);
}

function scaleOf(low, high, warp, ticks) {
  const [start, end] = [warp(low), warp(high)];
  return { low, high, ticks, share: (value) => (warp(value) - start) / (end - start) };
}

function linearScale(low, high, whole = false) {
  if (!(high - low > 1e-9 * Math.abs(high))) {
    const margin = Math.abs(high) / 10 || 1;
    [low, high] = [low ? low - margin : 0, high + margin];
  }
  return scaleOf(
    low,
    high,
    (value) => value,
    (most) => roundTicks(low, high, most, whole),
  );
}

const DAY = 86400;
const CLOCK_STEPS = [
  ...[1, 2, 5, 10, 15, 30].flatMap((count) => [count, 60 * count]),
  ...[1, 2, 3, 6, 12].map((hours) => 3600 * hours),
  ...[1, 2, 4, 7, 14, 28, 56, 91, 182, 364, 728, 1820].map((days) => DAY * days),
].sort((a, b) => a - b);

/**
 * Return the stretches of true seconds between a clock's changes to and from summer time. Adding
 * `shift` gives what it showed, and before `repeatsUntil` it showed that for the second time.
 */
function stretchesOf({ origin, changes }) {
  return [[-Infinity, 0], ...changes].map(([from, ahead], k, all) => ({
    from,
    to: all[k + 1]?.[0] ?? Infinity,
    shift: (origin ?? 0) + ahead,
    repeatsUntil: from + (all[k - 1]?.[1] ?? 0) - ahead,
  }));
}

/** A linear scale of true seconds, with ticks where a `clock` showed round times of day. */
function clockScale(clock, low, high) {
  const ticks = (most) => {
    const step = CLOCK_STEPS.find((each) => each * most >= high - low) ?? CLOCK_STEPS.at(-1);
    const round = stretchesOf(clock).flatMap(({ from, to, shift }) => {
      const first = Math.ceil((Math.max(low, from) + shift) / step);
      const count = Math.floor((Math.min(high, to - 1) + shift) / step) - first + 1;
      return indices(Math.max(count, 0)).map((k) => (first + k) * step - shift);
    });
    return round.filter((tick, k) => !k || tick - round[k - 1] > 0.6 * step);
  };
  return scaleOf(low, high, (value) => value, ticks);
}

/** Return what a `clock` showed: a date, or without dates days and a time. A tick says less. */
function clockText(clock, seconds, isTick = false) {
  const { shift, repeatsUntil } = stretchesOf(clock).findLast(({ from }) => from <= seconds);
  const [hasDates, shown] = [clock.origin !== null, Math.round(seconds + shift)];
  const date = new Date(1000 * shown);
  const [day, time] = date.toISOString().split("T");
  const hours = time.slice(0, (isTick ? shown % 60 : clock.hasSeconds) ? 8 : 5);
  if (!hasDates && !clock.hasDays) return shown >= DAY ? hours.replace("00", "24") : hours;
  const days = `${Math.floor(shown / DAY)} d`;
  if (!isTick) return `${hasDates ? day : days} ${hours}${seconds < repeatsUntil ? " (again)" : ""}`;
  if (shown % DAY) return hours;
  return hasDates ? `${date.getUTCDate()} ${date.toUTCString().slice(8, 11)}` : days;
}

function logScale(low, high) {
  return scaleOf(low, high, Math.log10, (most) => decadeTicks(low, high, most));
}

/** Linear within `linearWithin`, which takes the room of `decades`, and then logarithmic. */
function symlogScale(low, high, linearWithin, decades = 1) {
  const warp = (value) => {
    const size = Math.abs(value) / linearWithin;
    return Math.sign(value) * (size < 1 ? size * decades : decades + Math.log10(size));
  };
  const ticks = (most) => {
    const exponents = roundTicks(
      Math.log10(linearWithin),
      Math.log10(high),
      low < 0 ? most / 2 : most,
      true,
    );
    const above = exponents.map((exponent) => 10 ** exponent);
    return [...(low < 0 ? above.map((tick) => -tick) : []), 0, ...above];
  };
  return scaleOf(low, high, warp, ticks);
}

function tickLabel(value) {
  const isRound = value >= 1e6 && Number(value.toPrecision(2)) === value;
  return isRound ? value.toExponential().replace("+", "") : number(value, 10);
}

class Ramp {
  constructor({ colours, low, high, linearWithin, label }) {
    this.colours = colours;
    this.label = label;
    this.ticks = linearWithin ? 5 : 6;
    this.scale = linearWithin ? symlogScale(low, high, linearWithin) : linearScale(low, high);
  }

  /** Return where a value's red, green and blue start in `colours`. */
  offset(value) {
    return 3 * clamp(Math.floor(256 * this.scale.share(value)), 0, 255);
  }

  css(offset) {
    return `rgb(${this.colours.subarray(offset, offset + 3).join()})`;
  }

  colour(value) {
    return Number.isNaN(value) ? "#9aa1a9" : this.css(this.offset(value));
  }

  /** Return the colour bar. */
  bar() {
    const stops = indices(18).map((k) => this.css(45 * k));
    const ticks = this.scale.ticks(this.ticks).map((tick) => {
      return html("span", { style: `left: ${100 * this.scale.share(tick)}%` }, tickLabel(tick));
    });
    const strip = html("div", { style: `background: linear-gradient(90deg, ${stops})` }, ...ticks);
    return html("div", { class: "ramp" }, strip, this.label);
  }
}
