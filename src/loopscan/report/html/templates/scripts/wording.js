// Figures in words, as report/phrases.py gives them.

const UNKNOWN = "unknown";
const DAY = 86400;

function number(value, decimals = 0) {
  return value.toLocaleString("en", { minimumFractionDigits: decimals, maximumFractionDigits: decimals });
}

function plural(count, noun) {
  return `${number(count)} ${noun}${count === 1 ? "" : "s"}`;
}

function tokens(count) {
  if (count == null) return UNKNOWN;
  return count >= 1e9 ? `${number(count / 1e9, 2)}B` : count >= 1e6 ? `${number(count / 1e6, 2)}M` : number(count);
}

function dollars(usd, isEstimated, isPartial) {
  if (usd == null) return UNKNOWN;
  if (usd === 0) return "$0";
  const sum = Number(usd.toFixed(6)); // as the audit's tables round, so that a half cent goes the same way
  const decimals = sum >= 0.1 ? 2 : 3;
  const amount = sum < 0.001 ? "<$0.001" : `$${number(Number(sum.toFixed(decimals)), decimals)}`;
  return `${isEstimated && sum >= 0.001 ? "~" : ""}${amount}${isPartial ? "+" : ""}`;
}

function percent(share) {
  return `${number(100 * share, share === 0 || share === 1 ? 0 : 1)}%`;
}

function capitalized(text) {
  return text.charAt(0).toUpperCase() + text.slice(1);
}

function dotted(...parts) {
  return parts.filter(Boolean).join(" · ");
}

// Such as 2026-03-01T12:00:00, in UTC.
function isoTime(seconds) {
  return new Date(seconds * 1000).toISOString().slice(0, 19);
}
