// No number is rounded to what it is not: to 0, to -0, or to all.

const text = (number, options) =>
  number.toLocaleString("en", { signDisplay: "negative", ...options });
const isExtreme = (number) => number !== 0 && (Math.abs(number) < 1e-9 || Math.abs(number) >= 1e15);
const decimalsToShow = (size) => -Math.floor(Math.log10(size));

export const count = (number) => text(number, { maximumFractionDigits: 1 });
export const counted = (number, one, many = `${one}s`) => `${count(number)} ${number === 1 ? one : many}`;

/** An amount of a class, whose label must not run into it. */
export const ofClass = (amount, label) => `${amount} ${/^[\d.+-]/.test(label) ? "× " : ""}${label}`;

/** To four digits, but with all of those before the point. */
export function figure(number, options = {}) {
  if (isExtreme(number)) return text(number, { notation: "scientific", ...options });
  const digits = Math.abs(number) >= 1000 ? { maximumFractionDigits: 0 } : { maximumSignificantDigits: 4 };
  return text(number, { ...digits, ...options });
}

export const signed = (number) => figure(number, { signDisplay: "exceptZero" });

/** As it would be typed, without the noise of a double's last digits. */
export const typed = (value) => (typeof value === "number" && !Number.isInteger(value) ? String(Number(value.toPrecision(12))) : String(value));

/** For answers, which need more digits where they differ little against their size. */
export function answerFormat(spread) {
  return (number) => {
    const needsMore = spread > 0 && !isExtreme(spread) && !isExtreme(number) && Math.abs(number) > 10 * spread;
    if (!needsMore) return figure(number);
    return text(number, { maximumFractionDigits: Math.max(0, decimalsToShow(spread) + 2) });
  };
}

function withMargin(number, leastDecimals) {
  const margin = Math.min(Math.abs(number), Math.abs(1 - number));
  return Math.max(leastDecimals, margin < 1e-9 ? 0 : decimalsToShow(margin));
}

export function score(number) {
  if (Math.abs(number) >= 1000) return figure(number);
  const decimals = withMargin(number, 3);
  return text(number, { minimumFractionDigits: decimals, maximumFractionDigits: decimals });
}

export function share(number, options = {}) {
  const decimals = withMargin(number, 3) - 2;
  return text(number, { style: "percent", maximumFractionDigits: decimals, ...options });
}
