const PAGE = 50;

function drawTrend(days) {
  const x = days.map((day) => day.day);
  const incidents = { type: "bar", x, y: days.map((day) => day.incidents), yaxis: "y2", marker: { color: colour("error") }, hovertemplate: "%{x}: %{y} incidents<extra></extra>" };
  const rate = {
    type: "scatter", mode: "markers", x, y: days.map((day) => day.rate), customdata: days.map((day) => day.runs),
    // A day with few runs says little, so it is drawn small.
    marker: { color: colour("call"), size: days.map((day) => Math.min(13, 3 + Math.sqrt(day.runs) / 2)), line: { width: 0 } },
    hovertemplate: "%{x}: %{y:.1%} of %{customdata} runs<extra></extra>",
  };
  return plot(document.getElementById("trend"), [rate, incidents], {
    height: 340,
    xaxis: axis({ type: "date", anchor: "y2", showgrid: false, fixedrange: false }),
    yaxis: axis({ domain: [0.5, 1], title: axisTitle("runs hit"), tickformat: ".0%", rangemode: "tozero" }),
    yaxis2: axis({ domain: [0, 0.42], title: axisTitle("incidents"), nticks: 4 }),
  });
}

function drawModels(models) {
  const rates = {
    type: "scatter", mode: "markers", marker: { color: colour("call"), size: 8 },
    x: models.map((model) => model.rate), y: models.map((_, row) => row), customdata: models.map((model) => [model.incident_runs, model.runs]),
    error_x: { array: models.map((model) => model.rate_high - model.rate), arrayminus: models.map((model) => model.rate - model.rate_low), color: colour("reply"), width: 0, thickness: 2 },
    hovertemplate: "%{customdata[0]} of %{customdata[1]} runs<extra></extra>",
  };
  return plot(document.getElementById("models"), [rates], {
    height: 340,
    xaxis: axis({ tickformat: ".0%", rangemode: "tozero" }),
    yaxis: axis({ range: [models.length - 0.5, -0.5], tickvals: rates.y, ticktext: models.map((model) => `${plain(model.model.slice(-28))} `), showgrid: false }),
  });
}

function tableRow(row) {
  const link = element("a", row.summary);
  link.href = row.page;
  const cells = [element("td"), element("td"), element("td", row.model), element("td", row.day, "day"), element("td", row.calls.toLocaleString("en"), "number"), element("td", row.cost, "number")];
  cells[0].append(element("span", row.severity, `badge ${row.severity}`));
  cells[1].append(link, element("small", `${row.kind} · ${row.log}`));
  const made = element("tr");
  made.append(...cells);
  return made;
}

// Only the rows in view exist as elements, so the table stays quick at any size.
function setUpTable(rows) {
  const [search, more, shown, table] = ["search", "more", "shown", "incidents"].map((id) => document.getElementById(id));
  let limit = PAGE;
  rows.forEach((row) => (row.words = [row.severity, row.summary, row.kind, row.model, row.day, row.log].join(" ").toLowerCase()));
  const refresh = (newLimit) => {
    limit = newLimit;
    const words = search.value.toLowerCase().split(/\s+/);
    const matching = rows.filter((row) => words.every((word) => row.words.includes(word)));
    table.tBodies[0].replaceChildren(...matching.slice(0, limit).map(tableRow));
    shown.textContent = `${Math.min(limit, matching.length).toLocaleString("en")} of ${matching.length.toLocaleString("en")}`;
    more.hidden = matching.length <= limit;
  };
  const headers = [...table.querySelectorAll("th")];
  headers.forEach((header) => header.addEventListener("click", () => {
    const key = header.dataset.key;
    const before = header.getAttribute("aria-sort");
    const descending = before ? before === "ascending" : ["calls", "usd", "day"].includes(key);
    headers.forEach((each) => each.removeAttribute("aria-sort"));
    header.setAttribute("aria-sort", descending ? "descending" : "ascending");
    const value = (row) => row[key] ?? -1;
    rows.sort((a, b) => ((value(a) > value(b)) - (value(a) < value(b))) * (descending ? -1 : 1));
    refresh(PAGE);
  }));
  search.hidden = false;
  search.addEventListener("input", () => refresh(PAGE));
  more.addEventListener("click", () => refresh(limit + 2 * PAGE));
  refresh(PAGE);
}

(async () => {
  const { rows, days, models } = JSON.parse(await unpack("data"));
  if (rows.length) setUpTable(rows);
  await drawWithTheme(() => Promise.all([days.length && drawTrend(days), models.length && drawModels(models)]));
  document.body.dataset.ready = "true";
})();
