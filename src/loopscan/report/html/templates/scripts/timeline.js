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
const LOOK_OF_STATE = {
  failed: "failed",
  blocked: "blocked or stopped",
  stopped: "blocked or stopped",
  "no result": "no result",
  "not run": "no result",
};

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
      type: "scatter",
      mode: "markers",
      hoverinfo: "text",
      marker: { symbol: look.symbol, size: look.size * (isCrowded ? 0.75 : 1), color: colour(look.tone) },
      x: own.map(scale.place),
      y: own.map((point) => lanes.indexOf(point.lane)),
      customdata: own.map((point) => point.index),
      hovertext: own.map((point) => plain(dotted(pointName(point), point.state !== "ok" && point.state))),
    };
  });
}

function curves({ points, estimated }) {
  const measured = points.filter((point) => point.context);
  const all = [
    {
      title: "tokens in context",
      points: measured,
      value: "context",
      tone: "blue",
      format: "~s",
      hover: "%{y:,} tokens",
    },
    {
      title: `cost so far${estimated ? " (estimate)" : ""}`,
      points: points.at(-1).spent >= 0.01 ? points : [],
      value: "spent",
      tone: "red",
      format: dollarTicks(points.at(-1).spent),
      hover: "%{y:$,.3f}",
    },
  ];
  return all.filter((curve) => curve.points.length > 1);
}

function curveTrace(curve, scale, yaxis) {
  return {
    type: "scatter",
    mode: "lines",
    yaxis,
    line: { color: colour(curve.tone), width: 2 },
    hovertemplate: `${curve.hover}<extra></extra>`,
    x: curve.points.map(scale.place),
    y: curve.points.map((point) => point[curve.value]),
    customdata: curve.points.map((point) => point.index),
  };
}

function laneAxis(names, domain) {
  const [tickvals, ticktext] = [names.map((_, lane) => lane), names.map((name) => `${plain(name)} `)];
  return axis({ domain, range: [names.length - 0.5, -0.5], tickvals, ticktext });
}

// A line and a ring at the selected point, and a bar on the axis under what the transcript shows.
function selectionShapes({ session, scale, point, inSight }) {
  const [x, lane] = [scale.place(point), session.lanes.indexOf(point.lane)];
  const [x0, x1] = rangeOf(scale, ...inSight, 0);
  const ring = { xsizemode: "pixel", ysizemode: "pixel", x0: -8, x1: 8, y0: -8, y1: 8 };
  const onAxis = { yref: "paper", ysizemode: "pixel", yanchor: 0, y0: -2, y1: 2 };
  return [
    { type: "line", x0: x, x1: x, yref: "paper", y0: 0, y1: 1, line: { color: colour("ink"), width: 1 }, opacity: 0.5 },
    { type: "circle", ...ring, xanchor: x, yanchor: lane, line: { color: colour("ink"), width: 1.5 } },
    { type: "rect", ...onAxis, x0, x1, fillcolor: colour("info"), line: { width: 0 } },
  ];
}

// `view` holds the session, the scale, the zoomed range or null, the chosen band and the selected point.
function drawTimeline(chart, view) {
  const { session, scale } = view;
  const isNarrow = chartWidth(chart) < 420;
  const names = session.lanes.map((name) => shortened(name.trim(), isNarrow ? 11 : 18));
  const left = Math.max(52, 10 + Math.max(...names.map(textWidth)));
  const room = chartWidth(chart) - left - 10;
  const [from, to] = view.range ?? rangeOf(scale, session.points[0], session.points.at(-1), 0.02);

  const below = curves(session);
  const laneHeight = clamp((isNarrow ? 130 : 250) / names.length, 22, below.length ? 44 : 64);
  const { domains, total } = stack([names.length * laneHeight, ...below.map(() => (isNarrow ? 46 : 78))], 28);
  const { shapes, annotations, rows } = bandsAndMarks(view, [from, to], room);
  const margin = { l: left, r: 10, t: 6 + rows * LABEL_HEIGHT, b: 50, autoexpand: false };
  const title = { text: scale.title, standoff: 6, font: { size: FONT_SIZE } };

  const inView = session.points.filter((point) => scale.place(point) >= from && scale.place(point) <= to);
  const marks = markTraces(session, scale, inView.length > room / 4);
  return plot(chart, [...marks, ...below.map((curve, n) => curveTrace(curve, scale, `y${n + 2}`))], {
    height: total + margin.t + margin.b,
    margin,
    hovermode: "closest",
    hoverdistance: 40,
    shapes: [...selectionShapes(view), ...shapes],
    annotations: [...annotations, ...below.map((curve, n) => panelTitle(curve.title, domains[n + 1][1]))],
    xaxis: footAxis(domains.length, [from, to], scale.ticks([from, to], room / 55), { fixedrange: false, title }),
    yaxis: laneAxis(names, domains[0]),
    ...Object.fromEntries(below.map((curve, n) => [`yaxis${n + 2}`, valueAxis(domains[n + 1], curve.format)])),
  });
}

// Moves the selection alone, which is far quicker than drawing.
function markSelection(chart, view) {
  const changes = selectionShapes(view).map((shape, n) => [`shapes[${n}]`, shape]);
  if (chart.layout) Plotly.relayout(chart, Object.fromEntries(changes));
}

// Tools of one server share their beginning, so the end is kept.
function shortened(name, most) {
  return name.length > most ? `…${name.slice(1 - most)}` : name;
}
