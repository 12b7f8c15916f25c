// Since when? Incidents, the share of runs hit and spending, by day.

const DAY_MS = 86400000;
const FAMILIES = [["loop", "loops", "red"], ["budget", "budget stops", "amber"], ["provider-error", "provider errors", "grey"], [null, "other faults", "pink"]];

function familyOf({ finding }) {
  return FAMILIES.find(([category]) => category === finding.category) ?? FAMILIES.at(-1);
}

function daysOf(entries, state) {
  const days = totalsBy(entries, "day").filter((day) => /^\d/.test(day.name)).sort((a, b) => (a.name < b.name ? -1 : 1));
  return days.map((day) => {
    const clusters = clustersOf(day.entries, ownIncidents(state));
    return Object.assign(day, rateOf(clusters), { clusters, x: Date.parse(day.name) / DAY_MS });
  });
}

// The day that divides the runs into the two most unlike parts.
function turningPoint(days) {
  const whole = rateOf(days);
  let [hits, runs, best] = [0, 0, null];
  days.forEach((day, place) => {
    if (day.runs && runs >= RUNS_TO_JUDGE && whole.runs - runs >= RUNS_TO_JUDGE) {
      const size = Math.abs(hits / runs - (whole.hits - hits) / (whole.runs - runs)) * Math.sqrt(runs * (whole.runs - runs));
      if (!best || size > best.size) best = { place, size };
    }
    [hits, runs] = [hits + day.hits, runs + day.runs];
  });
  return best?.place;
}

function changeAnswer(days, state) {
  const place = turningPoint(days);
  if (!place) return "There are too few runs to tell whether the rate has changed.";
  const [before, after] = [days.slice(0, place), days.slice(place)].map((part) => clustersOf(part.flatMap((day) => day.entries), ownIncidents(state)));
  const { isReal, p } = judged(before, after, days.length - 1);
  const [was, is] = [rateOf(before).rate, rateOf(after).rate];
  return isReal
    ? [bold(`${is > was ? "Worse" : "Better"} since ${days[place].name}`), `: ${percent(is)} of runs hit, against ${percent(was)} before (${p}).`]
    : [bold("No clear change"), " in the share of runs hit."];
}

function trendAnswer(days, sums, state) {
  const hit = days.filter((day) => day.incidents);
  const undated = sums.incidents - hit.reduce((sum, day) => sum + day.incidents, 0);
  const note = undated > 0 && ` Left out, as the log has no clock: ${plural(undated, "incident")}.`;
  if (!days.length) return [sums.entries.length ? "These logs record no times." : "Nothing matches the filters."];
  if (days.length === 1) return [`Only one day is covered, ${days[0].name}, with ${plural(days[0].incidents, "incident")}.`, note];
  if (!hit.length) return [`No incident from ${days[0].name} to ${days.at(-1).name}.`, note];
  const span = hit.length > 1 ? `First seen on ${hit[0].name}, last on ${hit.at(-1).name}.` : `Seen only on ${hit[0].name}.`;
  return [changeAnswer(days, state), ` ${span}`, note];
}

function dayTicks(days, most) {
  const [first, last] = [days[0].x, days.at(-1).x];
  const interval = Math.max(1, Math.ceil((last - first + 1) / most));
  const tickvals = Array.from({ length: Math.floor((last - first) / interval) + 1 }, (_, n) => first + n * interval);
  return { tickvals, ticktext: tickvals.map((x) => isoTime(x * DAY_MS / 1000).slice(0, 10)), tickangle: 0 };
}

function dayBars(days, y, yaxis, tone, hovertext) {
  // The outline keeps a day visible on an axis of years.
  const outline = { color: colour(tone), width: days.map((_, n) => (y[n] ? 0.8 : 0)) };
  return { type: "bar", x: days.map((day) => day.x), y, yaxis, width: 0.7, marker: { color: colour(tone), line: outline }, customdata: days.map((day) => day.name), hovertext, hoverinfo: "text", textposition: "none" };
}

function drawTrend(chart, days) {
  const hasCost = days.some((day) => day.spent_usd);
  const { domains, total: height } = stack([110, 90, ...(hasCost ? [70] : [])], 30);
  const told = days.map((day) => [day.name, plural(day.incidents, "incident"), `${number(day.hits)} of ${plural(day.runs, "run")} hit`, day.spent_usd && `${plain(spentMoney(day))} spent`].filter(Boolean).join("<br>"));
  const count = (day, family) => day.entries.filter((entry) => entry.incidents && familyOf(entry) === family).length;
  const ran = days.filter((day) => day.runs);
  const traces = [
    ...FAMILIES.map((family) => dayBars(days, days.map((day) => count(day, family)), "y", family[2], told)),
    // A bar on a long axis is too thin to hit, so an unseen point in its middle takes the clicks near it.
    { type: "scatter", mode: "markers", opacity: 0, x: days.map((day) => day.x), y: days.map((day) => day.incidents / 2), customdata: days.map((day) => day.name), hovertext: told, hoverinfo: "text" },
    {
      type: "scatter", mode: "markers", yaxis: "y2", x: ran.map((day) => day.x), y: ran.map((day) => day.rate), cliponaxis: false,
      customdata: ran.map((day) => day.name), hovertext: told.filter((_, n) => days[n].runs), hoverinfo: "text",
      // A day with few runs says little, so it is drawn small.
      marker: { color: colour("blue"), opacity: 1, size: ran.map((day) => Math.min(11, 3 + Math.sqrt(day.runs) / 2)), line: { width: 0 } },
    },
    ...(hasCost ? [dayBars(days, days.map((day) => day.spent_usd ?? null), "y3", "blue", told)] : []),
  ];
  const highest = (of, least) => 1.08 * Math.max(least, ...days.map(of));
  const margin = Math.max(0.8, (7 - days.at(-1).x + days[0].x) / 2, (days.at(-1).x - days[0].x) / 50);
  const most = highest((day) => day.incidents, 1);
  return plot(chart, traces, {
    height: height + 48, margin: { l: 48, r: 30, t: 22, b: 26, autoexpand: false }, barmode: "stack", hovermode: "closest", dragmode: false,
    annotations: ["incidents", "share of runs hit", "spent"].slice(0, domains.length).map((title, n) => panelTitle(title, domains[n][1])),
    xaxis: axis({ range: [days[0].x - margin, days.at(-1).x + margin], anchor: `y${domains.length}`, showgrid: false, showline: true, ticks: "outside", ticklen: 3, ...dayTicks(days, chartWidth(chart) / 125) }),
    yaxis: axis({ domain: domains[0], range: [0, most], dtick: roundInterval(most / 3.3), tickformat: ",d", ticksuffix: " " }),
    yaxis2: axis({ domain: domains[1], range: [0, highest((day) => day.rate, 0.02)], nticks: 3, tickformat: ".0%", ticksuffix: " " }),
    ...(hasCost && { yaxis3: axis({ domain: domains[2], rangemode: "tozero", nticks: 3, tickformat: dollarTicks(highest((day) => day.spent_usd ?? 0, 0)), ticksuffix: " " }) }),
  });
}

class Trend {
  constructor(section) {
    Object.assign(this, { section, chart: section.querySelector(".chart"), days: [] });
    keepDrawn(this.chart, () => this.draw());
  }

  show(entries, sums, state) {
    this.days = daysOf(entries, state);
    fill(this.section, trendAnswer(this.days, sums, state));
    const present = new Set(this.days.flatMap((day) => day.entries.filter((entry) => entry.incidents).map(familyOf)));
    this.section.querySelector(".legend").replaceChildren(...FAMILIES.filter((family) => present.has(family)).map(([, name, tone]) => legendItem("■", tone, name)));
    this.chart.hidden = !this.days.length;
    return this.draw();
  }

  async draw() {
    if (!this.days.length) return;
    const isNew = !this.chart.layout;
    await drawTrend(this.chart, this.days);
    if (isNew) this.chart.on("plotly_click", ({ points }) => toggleFilter("day", points[0].customdata));
  }
}
