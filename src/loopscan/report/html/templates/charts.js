"use strict";
// Shared by all pages. Log text reaches the page only through textContent and plain().

async function unpack(id) {
  const text = atob(document.getElementById(id).textContent);
  const bytes = new Uint8Array(text.length);
  for (let i = 0; i < text.length; i++) bytes[i] = text.charCodeAt(i);
  return new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"))).text();
}

async function loadPlotly() {
  if (window.Plotly) return;
  // The page's policy lets this run because it lists the script's hash.
  document.head.append(element("script", await unpack("plotly")));
}

function element(tag, text, className) {
  const made = document.createElement(tag);
  if (text != null) made.textContent = text;
  if (className) made.className = className;
  return made;
}

// Plotly reads labels as HTML, and %{...} in them as a template.
function plain(text) {
  return String(text).replace(/[&<>%$]/g, (character) => `&#${character.charCodeAt(0)};`);
}

function colour(name) {
  return getComputedStyle(document.documentElement).getPropertyValue(`--${name}`).trim();
}

function axis(settings) {
  return { gridcolor: colour("line"), linecolor: colour("line"), zeroline: false, automargin: true, fixedrange: true, ...settings };
}

function axisTitle(text) {
  return { text, standoff: 8, font: { size: 11 } };
}

function plot(chart, traces, layout) {
  chart.classList.add("drawing");
  const shared = {
    paper_bgcolor: "rgba(0,0,0,0)",
    plot_bgcolor: "rgba(0,0,0,0)",
    font: { family: getComputedStyle(document.body).fontFamily, size: 11.5, color: colour("muted") },
    margin: { l: 10, r: 14, t: 26, b: 36 },
    hovermode: "closest",
    hoverlabel: { bgcolor: colour("card"), bordercolor: colour("muted"), font: { color: colour("ink") } },
    legend: { orientation: "h", x: 1, xanchor: "right", y: 1, yanchor: "bottom" },
    showlegend: false,
  };
  // Without a fixed height, a responsive chart takes its container's, which is none.
  chart.style.height = `${layout.height}px`;
  return Plotly.react(chart, traces, { ...shared, ...layout }, { displayModeBar: false, responsive: true });
}

function drawWithTheme(draw) {
  matchMedia("(prefers-color-scheme: dark)").addEventListener("change", draw);
  return draw();
}
