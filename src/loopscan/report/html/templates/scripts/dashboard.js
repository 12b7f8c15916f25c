// Starts the dashboard: one set of filters drives the subtotals, the three questions and the table.

const FILTERS = [...KEYS, "text"];

// A choice says how many incidents it would leave, under the other filters.
function showFilters(ledger, state) {
  for (const key of KEYS) {
    const counts = new Map(state[key] ? [[state[key], 0]] : []);
    for (const entry of filtered(ledger, { ...state, [key]: null })) {
      if (entry[key] != null) counts.set(entry[key], (counts.get(entry[key]) ?? 0) + (entry.incidents ?? 0));
    }
    const choices = [...counts].sort(([a, m], [b, n]) =>
      key === "day" ? b.localeCompare(a) : n - m || a.localeCompare(b),
    );
    byId(`filter-${key}`).replaceChildren(
      new Option("All", ""),
      ...choices.map(([name, count]) => new Option(`${name} (${number(count)})`, name)),
    );
  }
  for (const key of FILTERS) {
    byId(`filter-${key}`).value = state[key] ?? "";
    byId(`filter-${key}`).classList.toggle("active", Boolean(state[key]));
  }
  const active = FILTERS.filter((key) => state[key]);
  const caveat = active.some((key) => INCIDENT_KEYS.includes(key))
    ? " Runs and spending are narrowed only by model, harness and day."
    : "";
  byId("narrowed").textContent = active.length
    ? `Showing only ${active.map((key) => `${key} “${state[key]}”`).join(", ")}.${caveat}`
    : "";
  enable(byId("clear"), active.length);
}

function tile(caption, value, note) {
  return element(
    "div",
    { className: value === UNKNOWN ? "tile unknown" : "tile" },
    element("dt", {}, caption),
    element("dd", {}, value, note && element("small", {}, note)),
  );
}

function showSubtotals(entries, sums, state) {
  const { hits, runs, rate } = rateOf(clustersOf(entries, ownIncidents(state)));
  const sessions = distinct(
    entries.filter((entry) => entry.incidents),
    "session",
  ).length;
  const qualified = (isEstimated, isPartial) => dotted(isEstimated && "estimated", isPartial && "part has no price");
  byId("subtotals").replaceChildren(
    tile(
      "Incidents",
      number(sums.incidents),
      sums.incidents && `${number(sums.critical)} critical · ${plural(sessions, "session")}`,
    ),
    tile("Runs hit", percent(rate), `${number(hits)} of ${plural(runs, "run")}`),
    tile("Calls wasted", number(sums.wasted_calls), `of ${number(sums.calls ?? 0)}`),
    tile("Tokens wasted", wastedTokens(sums), spentTokens(sums) && `of ${tokens(spentTokens(sums))}`),
    tile("Cost of the waste", wastedMoney(sums), sums.wasted_usd && qualified(sums.estimated, sums.partial)),
    tile("Spent", spentMoney(sums), sums.spent_usd && qualified(sums.spent_estimated, sums.spent_partial)),
  );
}

function returnToPlace(state) {
  const link = byId(`at-${state.at}`);
  link?.closest("tr").classList.add("visited");
  link?.focus({ preventScroll: true });
  link?.scrollIntoView({ block: "center" });
}

(async () => {
  const ledger = ledgerOf(JSON.parse(await unpack("data")));
  const trend = new Trend(byId("trend"));
  let summed, groups;
  const refresh = async () => {
    const [state, focused] = [readState(), document.activeElement?.id];
    const wanted = JSON.stringify([...FILTERS, "all"].map((key) => state[key]));
    let drawn;
    // Sorting, paging and opening a row change no sum.
    if (wanted !== summed) {
      const entries = filtered(ledger, state);
      const sums = total(entries);
      [summed, groups] = [wanted, groupsOf(entries)];
      showFilters(ledger, state);
      showSubtotals(entries, sums, state);
      showModels(entries, state);
      showMoney(entries, sums);
      drawn = trend.show(entries, sums, state);
    }
    showIncidents(groups, state);
    if (focused) byId(focused)?.focus({ preventScroll: true });
    await drawn;
    returnToPlace(state);
  };
  for (const key of KEYS) byId(`filter-${key}`).onchange = (event) => setFilters({ [key]: event.target.value });
  let typing;
  byId("filter-text").oninput = ({ target }) => {
    clearTimeout(typing);
    typing = setTimeout(() => setFilters({ text: target.value }, readState().text ? "replaceState" : "pushState"), 150);
  };
  byId("clear").onclick = () => setFilters(Object.fromEntries(FILTERS.map((key) => [key, null])));
  byId("to-list").onclick = goToList;
  addEventListener("statechange", refresh);
  addEventListener("hashchange", refresh);
  byId("board").hidden = false;
  await refresh();
  document.body.dataset.ready = "true";
})();
