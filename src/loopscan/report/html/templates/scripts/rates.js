// Shares of runs, and whether two differ beyond chance, as analytics/statistics.py has it.

const Z = 1.96;
const SIGNIFICANT = 0.05;
const logFactorials = [0];

// For each session, its runs and how many of them had an incident that `counts`. A run is hit once at most.
function clustersOf(entries, counts) {
  const clusters = new Map();
  for (const entry of entries) {
    const isHit = entry.began_run != null && counts(entry.finding);
    if (!isHit && !entry.runs) continue;
    if (!clusters.has(entry.session)) clusters.set(entry.session, { runs: 0, hit: new Set() });
    if (isHit) clusters.get(entry.session).hit.add(entry.began_run);
    else clusters.get(entry.session).runs += entry.runs;
  }
  return [...clusters.values()].map(({ runs, hit }) => ({ runs, hits: hit.size }));
}

// With the two ends of its Wilson interval.
function rateOf(clusters) {
  let [hits, runs] = [0, 0];
  for (const cluster of clusters) [hits, runs] = [hits + cluster.hits, runs + cluster.runs];
  const rate = runs ? hits / runs : 0;
  const [spread, centre, size] = [Z * Math.sqrt(hits * (1 - rate) + Z ** 2 / 4), hits + Z ** 2 / 2, runs + Z ** 2];
  return { hits, runs, rate, low: Math.abs(centre - spread) / size, high: (centre + spread) / size };
}

// The runs of a session share its luck, so they are worth fewer independent trials (Rao and Scott).
function independentPart(clusters) {
  const { hits, runs, rate } = rateOf(clusters);
  const scatter = clusters.reduce((sum, cluster) => sum + (cluster.hits - rate * cluster.runs) ** 2, 0);
  const isTelling = hits > 0 && hits < runs && clusters.length > 1;
  const effect = isTelling ? Math.max(1, scatter / (runs * rate * (1 - rate))) : hits ? runs / clusters.length : 1;
  return [Math.round(hits / effect), Math.round(runs / effect)];
}

function logWays(n, k) {
  while (logFactorials.length <= n) logFactorials.push(logFactorials.at(-1) + Math.log(logFactorials.length));
  return logFactorials[n] - logFactorials[k] - logFactorials[n - k];
}

// Fisher's exact test, two-sided.
function pValue(one, other) {
  const [[a, m], [b, n]] = [one, other].map(independentPart);
  const chance = (x) => Math.exp(logWays(m, x) + logWays(n, a + b - x) - logWays(m + n, a + b));
  const seen = chance(a) * (1 + 1e-7);
  let sum = 0;
  for (let x = Math.max(0, a + b - n); x <= Math.min(m, a + b); x++) sum += chance(x) <= seen ? chance(x) : 0;
  return Math.min(1, sum);
}

// Whoever picks the largest of many differences will find one by chance, so the p-value is multiplied by their number.
function judged(one, other, candidates) {
  const p = Math.min(1, pValue(one, other) * Math.max(1, candidates));
  return {
    isReal: p < SIGNIFICANT,
    p: p < 0.001 ? "p\u00a0<\u00a00.001" : `p\u00a0=\u00a0${number(p, p < 0.1 ? 3 : 2)}`,
  };
}

// Unless a kind is chosen, the provider's errors are not held against the agent.
function ownIncidents(state) {
  return (finding) => Boolean(state.kind) || finding.category !== "provider-error";
}
