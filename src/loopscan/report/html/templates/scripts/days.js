// Draws incidents, the share of runs hit and spending, by day. A day's place is its number since 1970.

const FAMILIES = [
  ["loop", "loops", "red"],
  ["budget", "budget stops", "amber"],
  ["provider-error", "provider errors", "grey"],
  [null, "other faults", "pink"],
];

function familyOf({ finding }) {
  return FAMILIES.find(([category]) => category === finding.category) ?? FAMILIES.at(-1);
}

function dayTicks(days, most) {
  const [first, last] = [days[0].x, days.at(-1).x];
  const interval = Math.max(1, Math.ceil((last - first + 1) / most));
  const places = Array.from({ length: Math.floor((last - first) / interval) + 1 }, (_, n) => first + n * interval);
  return places.map((x) => [x, isoTime(x * DAY).slice(0, 10)]);
}

function dayInWords(day) {
  const lines = [day.name, plural(day.incidents, "incident"), `${number(day.hits)} of ${plural(day.runs, "run")} hit`];
  if (day.spent_usd) lines.push(`${plain(spentMoney(day))} spent`);
  return lines.join("<br>");
}

function dayTrace(days, valueOf, settings) {
  const hover = { hovertext: days.map(dayInWords), hoverinfo: "text", customdata: days.map((day) => day.name) };
  return { x: days.map((day) => day.x), y: days.map(valueOf), ...hover, ...settings };
}

function dayBars(days, valueOf, yaxis, tone) {
  // The outline keeps a day visible on an axis of years.
  const line = { color: colour(tone), width: days.map((day) => (valueOf(day) ? 0.8 : 0)) };
  return dayTrace(days, valueOf, { type: "bar", yaxis, width: 0.7, marker: { color: colour(tone), line } });
}

function incidentTraces(days) {
  const bars = FAMILIES.map((family) => {
    const count = (day) => day.entries.filter((entry) => entry.incidents && familyOf(entry) === family).length;
    return dayBars(days, count, "y", family[2]);
  });
  // A bar on a long axis is too thin to hit, so an unseen point in its middle takes the clicks near it.
  return [...bars, dayTrace(days, (day) => day.incidents / 2, { type: "scatter", mode: "markers", opacity: 0 })];
}

function rateTrace(days) {
  // A day with few runs says little, so it is drawn small.
  const size = days.map((day) => Math.min(11, 4 + Math.sqrt(day.runs) / 2));
  const marker = { color: colour("blue"), opacity: 1, size, line: { width: 0 } };
  return dayTrace(days, (day) => day.rate, {
    type: "scatter",
    mode: "markers",
    yaxis: "y2",
    cliponaxis: false,
    marker,
  });
}

function drawDays(chart, days) {
  const highest = (name, least) => 1.08 * Math.max(least, ...days.map((day) => day[name] ?? 0));
  const [incidents, spent] = [highest("incidents", 1), highest("spent_usd", 0)];
  const hasCost = spent >= 0.01;
  const traces = [...incidentTraces(days), rateTrace(days.filter((day) => day.runs))];
  if (hasCost) traces.push(dayBars(days, (day) => day.spent_usd ?? null, "y3", "blue"));

  const { domains, total } = stack(hasCost ? [110, 90, 70] : [110, 90], 30);
  const titles = ["incidents", "share of runs hit", "spent"];
  const [first, last] = [days[0].x, days.at(-1).x];
  const beside = Math.max(0.8, (7 - (last - first)) / 2, (last - first) / 50); // at least a week in all
  return plot(chart, traces, {
    height: total + 48,
    margin: { l: 54, r: 30, t: 22, b: 26, autoexpand: false },
    barmode: "stack",
    hovermode: "closest",
    dragmode: false,
    annotations: domains.map(([, top], n) => panelTitle(titles[n], top)),
    xaxis: footAxis(domains.length, [first - beside, last + beside], dayTicks(days, chartWidth(chart) / 125)),
    yaxis: valueAxis(domains[0], ",d", { range: [0, incidents], dtick: roundInterval(incidents / 3.3) }),
    yaxis2: valueAxis(domains[1], ".0%", { range: [0, highest("rate", 0.02)] }),
    ...(hasCost && { yaxis3: valueAxis(domains[2], dollarTicks(spent)) }),
  });
}
