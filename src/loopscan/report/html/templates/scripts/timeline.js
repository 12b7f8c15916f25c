// Draws a session: a lane for each tool, and the context and the cost below.

const LOOKS = {
  prompt: { symbol: "triangle-down", glyph: "▼", tone: "green", size: 10 },
  call: { symbol: "circle", glyph: "●", tone: "blue", size: 7 },
  reply: { symbol: "square", glyph: "■", tone: "grey", size: 7 },
  note: { symbol: "diamond", glyph: "◆", tone: "pink", size: 9 },
  "no result": { symbol: "circle-open", glyph: "○", tone: "blue", size: 7 },
  failed: { symbol: "x", glyph: "✖", tone: "red", size: 8 },
  "blocked or stopped": { symbol: "triangle-up", glyph: "▲", tone: "ink", size: 9 },
};
const LOOK_OF_STATE = { failed: "failed", blocked: "blocked or stopped", stopped: "blocked or stopped", "no result": "no result", "not run": "no result" };

function lookOf(point) {
  return LOOK_OF_STATE[point.state] ?? point.kind;
}

function pointName(point) {
  return point.step ? `Step ${number(point.step)} · ${point.title}` : point.title;
}

function markTraces({ points, lanes }, scale, isCrowded) {
  return Object.entries(LOOKS).map(([name, look]) => {
    const own = points.filter((point) => lookOf(point) === name);
    return {
      type: "scatter", mode: "markers", hoverinfo: "text",
      marker: { symbol: look.symbol, size: look.size * (isCrowded ? 0.75 : 1), color: colour(look.tone) },
      x: own.map(scale.place), y: own.map((point) => lanes.indexOf(point.lane)), customdata: own.map((point) => point.index),
      hovertext: own.map((point) => plain(dotted(pointName(point), point.state !== "ok" && point.state))),
    };
  });
}

function curves({ points, estimated }) {
  const measured = points.filter((point) => point.context);
  const all = [
    { title: "tokens in context", points: measured, value: "context", tone: "blue", format: "~s", hover: "%{y:,} tokens" },
    { title: `cost so far${estimated ? " (estimate)" : ""}`, points: points.at(-1).spent ? points : [], value: "spent", tone: "red", format: dollarTicks(points.at(-1).spent), hover: "%{y:$,.3f}" },
  ];
  return all.filter((curve) => curve.points.length > 1);
}

class Timeline {
  constructor(chart, onSelect, onZoom) {
    Object.assign(this, { chart, onSelect, onZoom });
  }

  // `view` holds the session, the scale, the zoomed range or null, the chosen band and the selected point.
  async draw(view) {
    const { session, scale } = view;
    const isNew = !this.chart.layout;
    const width = chartWidth(this.chart);
    const names = session.lanes.map((name) => shortened(name.trim(), width < 420 ? 11 : 18));
    const left = Math.max(44, 10 + Math.max(...names.map(textWidth)));
    const room = width - left - 10;
    const range = view.range ?? rangeOf(scale, session.points[0], session.points.at(-1), 0.02);
    const below = curves(session);
    const laneHeight = clamp((width < 420 ? 130 : 250) / names.length, 22, below.length ? 44 : 64);
    const { domains, total } = stack([names.length * laneHeight, ...below.map(() => (width < 420 ? 46 : 78))], 28);
    const { shapes, annotations, rows } = bandsAndMarks(view, range, room);
    const ticks = scale.ticks(range, room / 55);
    const margin = { l: left, r: 10, t: 6 + rows * LABEL_HEIGHT, b: 50, autoexpand: false };
    const layout = {
      height: total + margin.t + margin.b, margin, hovermode: "closest", hoverdistance: 40,
      shapes: [...this.selectionShapes(view), ...shapes],
      annotations: [...annotations, ...below.map((curve, n) => panelTitle(curve.title, domains[n + 1][1]))],
      xaxis: axis({
        range: [...range], fixedrange: false, showgrid: false, showline: true, anchor: below.length ? `y${below.length + 1}` : "y", ticks: "outside", ticklen: 3,
        tickvals: ticks.map(([place]) => place), ticktext: ticks.map(([, text]) => text), tickangle: 0, title: { text: scale.title, standoff: 6, font: { size: FONT_SIZE } },
      }),
      yaxis: axis({ domain: domains[0], range: [names.length - 0.5, -0.5], tickvals: names.map((_, lane) => lane), ticktext: names.map((name) => `${plain(name)} `) }),
    };
    const inView = session.points.filter((point) => scale.place(point) >= range[0] && scale.place(point) <= range[1]);
    const traces = markTraces(session, scale, inView.length > room / 4);
    below.forEach((curve, n) => {
      layout[`yaxis${n + 2}`] = axis({ domain: domains[n + 1], rangemode: "tozero", nticks: 3, tickformat: curve.format, ticksuffix: " " });
      traces.push({
        type: "scatter", mode: "lines", yaxis: `y${n + 2}`, line: { color: colour(curve.tone), width: 2 }, hovertemplate: `${curve.hover}<extra></extra>`,
        x: curve.points.map(scale.place), y: curve.points.map((point) => point[curve.value]), customdata: curve.points.map((point) => point.index),
      });
    });
    await plot(this.chart, traces, layout);
    if (!isNew) return;
    this.chart.on("plotly_click", ({ points }) => this.onSelect(points[0].customdata));
    this.chart.on("plotly_relayout", (change) => "xaxis.range[0]" in change && this.onZoom([change["xaxis.range[0]"], change["xaxis.range[1]"]]));
  }

  // Moves the selection alone, which is far quicker than drawing.
  mark(view) {
    if (!this.chart.layout) return;
    Plotly.relayout(this.chart, Object.fromEntries(this.selectionShapes(view).map((shape, n) => [`shapes[${n}]`, shape])));
  }

  // A line and a ring at the selected point, and a bar on the axis under what the transcript shows.
  selectionShapes({ session, scale, point, inSight }) {
    const x = scale.place(point);
    const line = { color: colour("ink"), width: 1.5 };
    const [x0, x1] = rangeOf(scale, ...inSight, 0);
    return [
      { type: "line", x0: x, x1: x, yref: "paper", y0: 0, y1: 1, line: { ...line, width: 1 }, opacity: 0.5 },
      { type: "circle", xsizemode: "pixel", ysizemode: "pixel", xanchor: x, yanchor: session.lanes.indexOf(point.lane), x0: -8, x1: 8, y0: -8, y1: 8, line },
      { type: "rect", x0, x1, yref: "paper", ysizemode: "pixel", yanchor: 0, y0: -2, y1: 2, fillcolor: colour("info"), line: { width: 0 } },
    ];
  }
}

// Tools of one server share their beginning, so the end is kept.
function shortened(name, most) {
  return name.length > most ? `…${name.slice(1 - most)}` : name;
}
