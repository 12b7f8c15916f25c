// Which model loops most, and is the difference real?

const RUNS_TO_JUDGE = 10;

function isNamed(row) {
  return row.name !== "(unknown)";
}

function modelRates(entries, counts) {
  const rows = [...Map.groupBy(entries, (entry) => entry.model)].map(([name, own]) => {
    const clusters = clustersOf(own, counts);
    return { name, clusters, ...rateOf(clusters) };
  });
  const isJudged = (row) => row.runs >= RUNS_TO_JUDGE;
  // The interval's lower end ranks, so that one bad run of two does not lead.
  return rows
    .filter((row) => row.runs)
    .sort(
      (a, b) =>
        (b.hits > 0) - (a.hits > 0) || isJudged(b) - isJudged(a) || (a.hits && b.low - a.low) || b.runs - a.runs,
    );
}

function modelsAnswer(rows, what) {
  const named = rows.filter(isNamed);
  const [top, next] = named;
  if (!rows[0]?.hits) return [`No run had ${what}.`];
  if (!top?.hits) return [`The logs do not say which model made the runs that had ${what}.`];
  const own = [
    bold(top.name),
    `: ${number(top.hits)} of ${plural(top.runs, "run")} (${percent(top.rate)}) had ${what}`,
  ];
  if (!next) return [own, ". There is no other model to compare it with."];
  const others = named.slice(1).flatMap((row) => row.clusters);
  const candidates = named.length === 2 ? 1 : named.length;
  const { isReal, p } = judged(top.clusters, others, candidates);
  const isAhead = isReal && top.rate > rateOf(others).rate;
  const isClose = isAhead && named.length > 2 && next.hits && !judged(top.clusters, next.clusters, 1).isReal;
  return [
    own,
    `, against ${percent(rateOf(others).rate)} for ${named.length > 2 ? "the other models" : next.name}. `,
    bold(isAhead ? "The difference is beyond chance" : "The difference could be chance"),
    ` (${p})`,
    isClose ? `, but its lead over ${next.name} is not.` : ".",
  ];
}

function showModels(entries, state) {
  const rows = modelRates(entries, (finding) => Boolean(state.kind) || finding.category === "loop");
  const [hit, clean] = [rows.filter((row) => row.hits), rows.filter((row) => !row.hits)];
  const mostUsed = rows.filter(isNamed).sort((a, b) => b.runs - a.runs)[0];
  const what = state.kind ? `an incident of the kind ${state.kind}` : "a loop";
  const most = 4;
  // The most used model is always in sight.
  if (hit.indexOf(mostUsed) >= most && state.all !== "hit")
    hit.splice(most - 1, 0, ...hit.splice(hit.indexOf(mostUsed), 1));
  const end = Math.max(
    0.01,
    ...rows.map((row) => (row.hits && row.runs >= RUNS_TO_JUDGE ? row.high : row.rate * 1.1)),
    ...hit.slice(0, most).map((row) => row.high),
  );
  const bar = (row) =>
    filterBar(
      "rate",
      "model",
      row.name,
      percent(row.rate),
      intervalTrack(row, Math.min(1, end)),
      dotted(
        `${number(row.hits)} of ${plural(row.runs, "run")}`,
        `95% interval ${percent(row.low)} to ${percent(row.high)}`,
        rows.length > 1 && row === mostUsed && "most used",
        row.runs < RUNS_TO_JUDGE && "too few to judge",
      ),
    );
  const cleanBar = (row) => filterBar("rate", "model", row.name, `0 of ${plural(row.runs, "run")}`);
  clean.sort((a, b) => b.runs - a.runs);
  byId("models").firstElementChild.textContent = state.kind ? "Which model has it most?" : "Which model loops most?";
  fill(
    byId("models"),
    modelsAnswer(rows, what),
    hit.length && barList("hit", hit, most, bar),
    clean.length && [element("h3", {}, "None seen, so not ranked"), ...barList("clean", clean, 3, cleanBar)],
    hit.length && rows.length > 1 && element("p", { className: "meta" }, "Models may have been given different tasks."),
  );
}
