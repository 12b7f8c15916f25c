const MARKS = {
  call: { symbol: "circle", size: 7 },
  reply: { symbol: "square", size: 7 },
  user: { symbol: "triangle-down", size: 10 },
  error: { symbol: "x", size: 9 },
  compaction: { symbol: "diamond", size: 10 },
  stop: { symbol: "hourglass", size: 10 },
};

const moment = (ms) => (ms == null ? null : new Date(ms).toISOString().slice(0, -1));

function xAxis(byClock, title, anchor) {
  const whole = byClock ? {} : { tickformat: ",d" };
  return axis({ type: byClock ? "date" : "linear", title: axisTitle(byClock ? "time (UTC)" : title), anchor, fixedrange: false, showgrid: false, showline: true, ...whole });
}

// Whole numbers only, also on an axis of three steps.
function withWholeTicks(settings, count) {
  return count < 12 && settings.type === "linear" ? { ...settings, dtick: 1 } : settings;
}

function laneAxis(lanes, domain) {
  return axis({ domain, range: [lanes.length - 0.4, -0.6], tickvals: lanes.map((_, lane) => lane), ticktext: lanes.map((name) => `${plain(name)} `) });
}

// Panels from top to bottom, given their heights in pixels.
function stack(heights) {
  const gap = 18;
  const total = heights.reduce((sum, height) => sum + height + gap, -gap);
  let top = total;
  const domains = heights.map((height) => {
    const domain = [Math.max(0, top - height) / total, top / total];
    top -= height + gap;
    return domain;
  });
  return { domains, height: total + 76 };
}

function markTraces(points, steps, x) {
  const scale = points.length > 250 ? 0.72 : 1;
  return Object.entries(MARKS).flatMap(([mark, style]) => {
    const own = points.filter((point) => point.mark === mark);
    return own.length ? [{
      type: "scatter", mode: "markers", name: mark, marker: { ...style, size: style.size * scale, color: colour(mark) },
      x: own.map(x), y: own.map((point) => point.lane), customdata: own.map((point) => point.step),
      hovertext: own.map(({ step }) => `${plain(steps[step].title)}<br>${plain(steps[step].where)}`), hoverinfo: "text",
    }] : [];
  });
}

function curve(x, y, yaxis, tone, hovertemplate) {
  const line = { color: colour(tone), width: 2 };
  return { type: "scatter", mode: x.length > 1 ? "lines" : "markers", x, y, yaxis, line, showlegend: false, hovertemplate: `${hovertemplate}<extra></extra>` };
}

function dollars(most) {
  return { tickformat: most >= 4 ? "$,.0f" : most >= 0.04 ? "$.2f" : "$.2~r" };
}

function panelAxis(title, domain, format) {
  return axis({ domain, title: axisTitle(title), rangemode: "tozero", nticks: 3, ...format });
}

function drawOverview(chart, { lanes, points, usage, spans }, steps, byClock) {
  const at = byClock ? usage.time.map(moment) : usage.x;
  const panels = [];
  if (usage.context.some(Boolean)) panels.push(["context", usage.context, "call", "%{y:,} tokens in context", { tickformat: "~s" }]);
  if (usage.cost.length) panels.push(["cost", usage.cost, "error", "%{y:$,.3f} so far", dollars(usage.cost.at(-1))]);
  const { domains, height } = stack([lanes.length * 25 + 6, ...panels.map(() => 54)]);
  const layout = { height, showlegend: true, yaxis: laneAxis(lanes, domains[0]) };
  const traces = markTraces(points, steps, (point) => (byClock ? moment(point.time) : point.x));
  panels.forEach(([title, values, tone, hover, format], index) => {
    layout[`yaxis${index + 2}`] = panelAxis(title, domains[index + 1], format);
    traces.push(curve(at, values, `y${index + 2}`, tone, hover));
  });
  layout.xaxis = withWholeTicks(xAxis(byClock, "step", panels.length ? `y${panels.length + 1}` : "y"), points.at(-1)?.x ?? 0);
  layout.shapes = spans.filter((span) => !byClock || span.time.every(Boolean)).map((span) => {
    const [x0, x1] = byClock ? [moment(span.time[0] - 300), moment(span.time[1] + 300)] : [span.x[0] - 0.5, span.x[1] + 0.5];
    return { type: "rect", xref: "x", yref: "paper", x0, x1, y0: 0, y1: 1, layer: "below", fillcolor: colour("shade"), line: { width: 2, color: colour("shade") } };
  });
  return plot(chart, traces, layout);
}

function drawLoop(chart, { points, lanes, unit, marks }, steps, byClock) {
  const x = (point) => (byClock ? moment(point.time) : point.n);
  const hasGaps = points.some((point) => point.gap);
  const { domains, height } = stack([lanes.length * 25 + 20, ...(hasGaps ? [44] : []), 70]);
  const last = `y${domains.length}`;
  const isMoney = unit === "USD";
  const traces = markTraces(points, steps, x);
  traces.push({ ...curve(points.map(x), points.map((point) => point.waste), last, "error", isMoney ? "%{y:$,.3f} wasted" : `%{y:,} ${unit} wasted`), fill: "tozeroy", fillcolor: colour("shade") });
  const layout = { height, yaxis: laneAxis(lanes, domains[0]), xaxis: withWholeTicks(xAxis(byClock, "occurrence", last), points.length), shapes: [], annotations: [] };
  layout[`yaxis${domains.length}`] = panelAxis(isMoney ? "waste" : `wasted ${unit}`, domains.at(-1), isMoney ? dollars(points.at(-1).waste) : { tickformat: "~s" });
  if (hasGaps) {
    traces.push({ ...curve(points.map(x), points.map((point) => point.gap), "y2", "reply", "%{y} s after the one before"), line: { color: colour("reply"), width: 1.5, shape: "vh" } });
    layout.yaxis2 = panelAxis("gap", domains[1], { ticksuffix: " s" });
  }
  [["onset", 1], ...marks].sort((a, b) => a[1] - b[1]).forEach(([text, n], index) => {
    const point = points.find((each) => each.n >= n) ?? points.at(-1);
    const where = byClock ? x(point) : n;
    layout.shapes.push({ type: "line", xref: "x", yref: "paper", x0: where, x1: where, y0: 0, y1: 1, layer: "below", line: { width: 1, dash: "dot", color: colour("muted") } });
    // Alternate the height, so that neighbouring labels do not collide.
    layout.annotations.push({ text, x: where, xref: "x", y: 1, yref: "paper", xanchor: n > points.at(-1).n * 0.85 ? "right" : "left", yanchor: index % 2 ? "top" : "bottom", yshift: index % 2 ? 4 : 2, showarrow: false, font: { size: 11, color: colour("ink") } });
  });
  return plot(chart, traces, layout);
}

function addSwitch(caption, onChange) {
  const group = element("span", null, "switch");
  const buttons = ["Steps", "Clock"].map((label, index) => {
    const button = element("button", label);
    button.setAttribute("aria-pressed", String(index === 0));
    button.addEventListener("click", () => {
      buttons.forEach((each) => each.setAttribute("aria-pressed", String(each === button)));
      onChange(index === 1);
    });
    return button;
  });
  group.append(...buttons);
  caption.append(group);
}

async function setUp(chart, data, steps, draw) {
  let byClock = false;
  let selected = -1;
  const redraw = () => draw(chart, data, steps, byClock);
  const panel = element("div", "Click a point, or focus the chart and use the arrow keys, to see that step.", "step");
  panel.setAttribute("aria-live", "polite");
  chart.after(panel);
  const show = (index) => {
    selected = Math.max(0, Math.min(data.points.length - 1, index));
    const step = steps[data.points[selected].step];
    const heading = element("div");
    heading.append(element("b", step.title), ` · ${step.where}`);
    panel.replaceChildren(heading, ...[step.text, step.result].filter(Boolean).map((text) => element("pre", text)));
  };
  if (new Set(data.points.map((point) => point.time)).size > 1) {
    addSwitch(chart.previousElementSibling, (clock) => {
      byClock = clock;
      redraw();
    });
  }
  chart.tabIndex = 0;
  chart.setAttribute("role", "group");
  chart.setAttribute("aria-label", "Timeline. The arrow keys move through its steps.");
  chart.addEventListener("keydown", (event) => {
    const target = { ArrowRight: selected + 1, ArrowLeft: selected - 1, Home: 0, End: Infinity }[event.key];
    if (target === undefined) return;
    event.preventDefault();
    show(target);
  });
  await drawWithTheme(redraw);
  chart.on("plotly_click", ({ points: [point] }) => {
    const index = data.points.findIndex(({ step }) => step === point.customdata);
    if (index >= 0) show(index);
  });
}

addEventListener("beforeprint", () => document.querySelectorAll("details").forEach((details) => (details.open = true)));

(async () => {
  const [sessions] = await Promise.all([unpack("data").then(JSON.parse), loadPlotly()]);
  const articles = document.querySelectorAll("article");
  for (const [index, { overview, loops, steps }] of sessions.entries()) {
    if (overview.points.length) await setUp(articles[index].querySelector("[data-overview]"), overview, steps, drawOverview);
    for (const loop of loops) await setUp(articles[index].querySelector(`[data-loop="${loop.id}"]`), loop, steps, drawLoop);
  }
  // The charts have moved everything below them.
  if (location.hash) document.getElementById(location.hash.slice(1))?.scrollIntoView();
  document.body.dataset.ready = "true";
})();
