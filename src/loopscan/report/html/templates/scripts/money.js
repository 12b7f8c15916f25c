// Where did the money go? Spending by model and by session, and waste by kind and by tool.

const BARS = 5;
const PARTS = [
  ["input_usd", "input", "blue"],
  ["cache_read_usd", "cache reads", "sky"],
  ["cache_write_usd", "cache writes", "pink"],
  ["output_usd", "output", "green"],
];
const SPENT_MEASURES = [
  { of: (sums) => sums.spent_usd, words: spentMoney, isMoney: true },
  { of: spentTokens, words: (sums) => `${tokens(spentTokens(sums))} tokens` },
  { of: (sums) => sums.calls, words: (sums) => plural(sums.calls ?? 0, "call") },
];

// Money if any row has a cost, or else tokens or calls.
function measureOf(rows) {
  return SPENT_MEASURES.find((each) => rows.some(each.of)) ?? SPENT_MEASURES.at(-1);
}

function spendingList(title, id, entries, key, barOf) {
  const rows = totalsBy(entries, key);
  const measure = measureOf(rows);
  rows.sort((a, b) => (measure.of(b) ?? 0) - (measure.of(a) ?? 0) || b.spent_weight - a.spent_weight);
  const most = measure.of(rows[0]) || 1;
  const track = (row) => {
    const parts = measure.isMoney ? PARTS.map(([name, , tone]) => [(row[name] ?? 0) / most, tone]) : [];
    return filledTrack([
      ...parts,
      [(measure.of(row) ?? 0) / most - parts.reduce((sum, [share]) => sum + share, 0), "grey"],
    ]);
  };
  return element(
    "div",
    {},
    element("h3", {}, title),
    barList(id, rows, BARS, (row) => barOf(row, measureOf([row]).words(row), track(row))),
  );
}

// Where much of the waste has no price, money would hide it, so calls are compared instead.
function wasteList(title, entries, key, sums) {
  const isPriced = sums.wasted_usd > 0.8 * sums.wasted_weight;
  const size = (row) => (isPriced ? (row.wasted_usd ?? 0) : row.wasted_calls);
  const rows = totalsBy(entries, key).sort((a, b) => size(b) - size(a) || byWaste(a, b));
  const bar = (row) => {
    const [calls, money] = [plural(row.wasted_calls, "call"), row.wasted_usd != null && wastedMoney(row)];
    const note = dotted(plural(row.incidents, "incident"), isPriced ? calls : money);
    return filterBar(
      "waste",
      key,
      row.name,
      isPriced ? wastedMoney(row) : calls,
      filledTrack([[size(row) / size(rows[0]), "red"]]),
      note,
    );
  };
  return rows.length && element("div", {}, element("h3", {}, title), barList(key, rows, BARS, bar));
}

function sessionBar(row, figure, track) {
  const session = row.name;
  const [model] = totalsBy(row.entries, "model").sort((a, b) => b.spent_weight - a.spent_weight);
  const note = dotted(model.name, row.entries[0].day.replace(/^\(.*/, ""), !session.page && "no incident");
  const content = barContent(session.log, figure, track, note);
  return session.page
    ? pageLink(session, null, { className: "bar" }, content)
    : element("div", { className: "bar" }, content);
}

function moneyAnswer(sums, spending) {
  if (!sums.spent_usd) {
    return [`These logs give no cost, so the bars count ${spentTokens(sums) ? "tokens" : "calls"}.`];
  }
  const share = (usd) => percent(usd / sums.spent_usd);
  const sessions = totalsBy(spending, "session");
  const top = sessions.reduce((best, row) => ((row.spent_usd ?? 0) > (best.spent_usd ?? 0) ? row : best));
  const [part, partName] = PARTS.reduce((best, each) => ((sums[each[0]] ?? 0) > (sums[best[0]] ?? 0) ? each : best));
  return [
    bold(spentMoney(sums)),
    " was spent",
    sums.wasted_usd ? [", and ", bold(wastedMoney(sums)), ` of it (${share(sums.wasted_usd)}) wasted. `] : ". ",
    sessions.length > 1 && `The costliest session took ${share(top.spent_usd)}. `,
    sums[part] && `The largest part of the bill is ${partName}, at ${share(sums[part])}. `,
    sums.unpriced_tokens && `On top of that come ${tokens(sums.unpriced_tokens)} tokens with no known price.`,
  ];
}

function showMoney(entries, sums) {
  const spending = entries.filter((entry) => !entry.finding);
  const byModel = spendingList("Spent, by model", "spent", spending, "model", (row, figure, track) =>
    filterBar("spent", "model", row.name, figure, track, plural(row.runs, "run")),
  );
  const parts = PARTS.filter(([name]) => sums[name]);
  if (parts.length) {
    const undivided = sums.spent_usd - parts.reduce((sum, [name]) => sum + sums[name], 0) > sums.spent_usd / 100;
    byModel.append(
      element(
        "ul",
        { className: "legend" },
        parts.map(([, name, tone]) => legendItem("■", tone, name)),
        undivided && legendItem("■", "grey", "not itemised"),
      ),
    );
  }
  fill(
    byId("money"),
    moneyAnswer(sums, spending),
    spending.length && [byModel, spendingList("Spent, by session", "sessions", spending, "session", sessionBar)],
    wasteList("Wasted, by kind", ofIncidents(entries), "kind", sums),
    wasteList("Wasted, by tool", ofIncidents(entries), "tool", sums),
  );
}
