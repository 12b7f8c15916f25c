// The audit's ledger: entries of spending, of waste and of incidents. Every figure on the page is a sum of them.

const KEYS = ["kind", "severity", "model", "tool", "harness", "day"];
// What only an incident has. Spending passes these filters, so that rates keep their denominator.
const INCIDENT_KEYS = ["kind", "severity", "tool", "text"];
const SPENDING = [
  "runs",
  "calls",
  "input_tokens",
  "output_tokens",
  "spent_usd",
  "input_usd",
  "output_usd",
  "cache_read_usd",
  "cache_write_usd",
  "unpriced_tokens",
  "spent_weight",
  "spent_estimated",
  "spent_partial",
];
const WASTE = [
  "incidents",
  "critical",
  "wasted_calls",
  "wasted_tokens",
  "wasted_usd",
  "wasted_weight",
  "estimated",
  "partial",
  "tokens_partial",
];

function rowsOf(columns) {
  const names = Object.keys(columns);
  return columns[names[0]].map((_, n) => {
    const row = {};
    for (const name of names) row[name] = columns[name][n];
    return row;
  });
}

function ledgerOf(data) {
  const [findings, sessions] = [rowsOf(data.findings), rowsOf(data.sessions)];
  return rowsOf(data.ledger).map((entry) => {
    const [finding, session] = [findings[entry.finding_index], sessions[entry.session_index]];
    return Object.assign(entry, { finding, session, severity: finding?.severity });
  });
}

function filtered(ledger, state) {
  const keys = KEYS.filter((key) => state[key]);
  const words = (state.text ?? "").toLowerCase().split(/\s+/).filter(Boolean);
  const hasWords = ({ finding, session }) => {
    finding.text ??= `${finding.summary} ${finding.id} ${session.log}`.toLowerCase();
    return words.every((word) => finding.text.includes(word));
  };
  const passes = (entry, key) => entry[key] === state[key] || (!entry.finding && INCIDENT_KEYS.includes(key));
  return ledger.filter(
    (entry) => keys.every((key) => passes(entry, key)) && (!words.length || !entry.finding || hasWords(entry)),
  );
}

// A sum stays undefined until something is known of it. A flag such as `partial` is summed too, and then read as true or false.
function total(entries) {
  const sums = { entries, runs: 0, incidents: 0, critical: 0, wasted_calls: 0, wasted_weight: 0, spent_weight: 0 };
  for (const entry of entries) {
    for (const name of entry.finding ? WASTE : SPENDING) {
      if (entry[name] != null) sums[name] = (sums[name] ?? 0) + entry[name];
    }
  }
  return sums;
}

function totalsBy(entries, key) {
  return [...Map.groupBy(entries, (entry) => entry[key])].map(([name, own]) => Object.assign(total(own), { name }));
}

function distinct(entries, key) {
  return [...new Set(entries.map((entry) => entry[key]))];
}

function ofIncidents(entries) {
  return entries.filter((entry) => entry.finding);
}

function byWaste(one, other) {
  return (
    other.wasted_weight - one.wasted_weight || other.wasted_calls - one.wasted_calls || other.incidents - one.incidents
  );
}

function spentTokens(sums) {
  return sums.input_tokens == null ? null : sums.input_tokens + sums.output_tokens;
}

function spentMoney(sums) {
  return dollars(sums.spent_usd, sums.spent_estimated, sums.spent_partial);
}

function wastes(sums) {
  return sums.wasted_calls > 0 || sums.wasted_weight > 0;
}

function wastedMoney(sums) {
  return dollars(wastes(sums) ? sums.wasted_usd : 0, sums.estimated, sums.partial);
}

function wastedTokens(sums) {
  if (!wastes(sums)) return "0";
  return tokens(sums.wasted_tokens) + (sums.wasted_tokens != null && sums.tokens_partial ? "+" : "");
}
