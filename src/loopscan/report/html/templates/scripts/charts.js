// What all Plotly charts share: the palette, their size on screen and on paper, and touch.

const PAPER_WIDTH = 680;
const FONT_SIZE = 11.5;
const ruler = document.createElement("canvas").getContext("2d");

async function loadPlotly() {
  if (window.Plotly) return;
  // The page's policy lets this run because it lists the script's hash.
  document.head.append(element("script", {}, await unpack("plotly")));
}

// Plotly reads labels as HTML, and %{...} in them as a template.
function plain(text) {
  return String(text).replace(/[&<>%$]/g, (character) => `&#${character.charCodeAt(0)};`);
}

function colour(name) {
  return getComputedStyle(document.documentElement).getPropertyValue(`--${name}`).trim();
}

function axis(settings) {
  return { gridcolor: colour("line"), linecolor: colour("edge"), zeroline: false, fixedrange: true, ...settings };
}

function textWidth(text) {
  ruler.font = `${FONT_SIZE}px ${getComputedStyle(document.body).fontFamily}`;
  return ruler.measureText(text).width;
}

function dollarTicks(most) {
  return most >= 4 ? "$,.0f" : most >= 0.04 ? "$.2f" : "$.3f";
}

function chartWidth(chart) {
  return document.documentElement.classList.contains("printing") ? PAPER_WIDTH : chart.clientWidth;
}

// A title above a panel's left end, which reads better than one on its side.
function panelTitle(text, top) {
  return {
    text,
    xref: "paper",
    x: 0,
    xanchor: "left",
    yref: "paper",
    y: top,
    yanchor: "bottom",
    showarrow: false,
    borderpad: 1,
  };
}

// The domains of panels from top to bottom, given their heights in pixels.
function stack(heights, gap) {
  const total = heights.reduce((sum, height) => sum + height + gap, -gap);
  let top = total;
  const domains = heights.map((height) => {
    const domain = [Math.max(0, top - height) / total, top / total];
    top -= height + gap;
    return domain;
  });
  return { domains, total };
}

function plot(chart, traces, layout) {
  const shared = {
    width: chartWidth(chart),
    paper_bgcolor: "rgba(0,0,0,0)",
    plot_bgcolor: "rgba(0,0,0,0)",
    font: { family: getComputedStyle(document.body).fontFamily, size: FONT_SIZE, color: colour("muted") },
    hoverlabel: { bgcolor: colour("card"), bordercolor: colour("edge"), font: { color: colour("ink") } },
    showlegend: false,
  };
  const drawn = Plotly.react(
    chart,
    traces,
    { ...shared, ...layout },
    { displayModeBar: false, showTips: false, doubleClick: false },
  );
  // With a viewBox, a chart scales down to the paper instead of being cut off.
  for (const svg of chart.querySelectorAll(".main-svg"))
    svg.setAttribute("viewBox", `0 0 ${shared.width} ${layout.height}`);
  return drawn;
}

// Draws again whenever the palette or the width changes, as both do for printing.
function keepDrawn(chart, draw) {
  const setPrinting = (isPrinting) => {
    document.documentElement.classList.toggle("printing", isPrinting);
    draw();
  };
  addEventListener("beforeprint", () => setPrinting(true));
  addEventListener("afterprint", () => setPrinting(false));
  matchMedia("(prefers-color-scheme: dark)").addEventListener("change", draw);
  new ResizeObserver(
    () => chart.layout && chart.clientWidth && chart.layout.width !== chartWidth(chart) && draw(),
  ).observe(chart);
  // Plotly would take a swipe for a drag. Kept from it, a swipe scrolls the page and a tap arrives as a click.
  chart.addEventListener("touchstart", (event) => event.stopPropagation(), { capture: true, passive: true });
}

function legendItem(glyph, tone, text) {
  const mark = element("i", {}, glyph);
  mark.style.color = `var(--${tone})`;
  mark.setAttribute("aria-hidden", "true");
  return element("li", {}, mark, text);
}

// 1, 2 or 5 times a power of ten.
function roundInterval(atLeast) {
  const power = 10 ** Math.floor(Math.log10(Math.max(1, atLeast)));
  return power * [1, 2, 5, 10].find((factor) => power * factor >= atLeast);
}

// The axis at the foot of a stack of panels. `ticks` are [place, text].
function footAxis(panels, range, ticks, settings) {
  const [tickvals, ticktext] = [ticks.map(([place]) => place), ticks.map(([, text]) => text)];
  const look = { showgrid: false, showline: true, ticks: "outside", ticklen: 3, tickangle: 0 };
  return axis({ anchor: panels > 1 ? `y${panels}` : "y", range, tickvals, ticktext, ...look, ...settings });
}

function valueAxis(domain, tickformat, settings) {
  return axis({ domain, tickformat, rangemode: "tozero", nticks: 3, ticksuffix: " ", ...settings });
}
