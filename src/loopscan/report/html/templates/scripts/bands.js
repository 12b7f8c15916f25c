// The timeline's band for each finding, and its lines where a guard would have stepped in, all with their labels.

const WASHES = { critical: "red-wash", warning: "amber-wash", info: "blue-wash" };
const LABEL_HEIGHT = 16;

function bandName(band) {
  return band.number ? `#${band.number} ${band.label}` : band.label;
}

// Puts each label in the lowest row that has room for it. `forms` are its [text, left edge] from best to worst.
function placeLabels(labels, rows, lowestRow) {
  const taken = Array.from({ length: rows }, () => []);
  return labels.flatMap((label) => {
    for (const [text, left] of label.forms) {
      const right = left + textWidth(text) + 8;
      const row = taken.findIndex((spans) => spans.every(([start, end]) => left >= end || right <= start));
      if (row < 0) continue;
      taken[row].push([left, right]);
      return [{ text, left, tone: label.tone, row: lowestRow + row }];
    }
    return [];
  });
}

function rowsTaken(labels) {
  return Math.max(0, ...labels.map((label) => label.row + 1));
}

// `width` is that of the plot, in pixels.
function bandsAndMarks({ session, scale, band: chosen }, [from, to], width) {
  const pixel = (x) => ((Math.max(from, x) - from) / (to - from)) * width;
  const upright = { yref: "paper", y0: 0, y1: 1, layer: "below" };
  const bands = session.bands
    .map((band) => ({ band, span: rangeOf(scale, session.pointAt.get(band.first), session.pointAt.get(band.last), 0) }))
    .filter(({ span }) => span[1] > from && span[0] < to)
    .sort((a, b) => (b.band === chosen) - (a.band === chosen));
  const marks = (chosen?.marks ?? [])
    .map((mark) => ({ ...mark, x: scale.place(session.pointAt.get(mark.index)) }))
    .filter(({ x }) => x >= from && x <= to);

  const bandLabels = placeLabels(
    bands.map(({ band, span }) => {
      const texts =
        band.number && band !== chosen && bands.length > 4
          ? [`#${band.number}`]
          : [bandName(band), ...(band.number ? [`#${band.number}`] : [])];
      return {
        tone: band.severity,
        forms: texts.map((text) => [text, Math.min(pixel(span[0]), width - textWidth(text))]),
      };
    }),
    2,
    0,
  );
  const markLabels = placeLabels(
    marks.map(({ x, text, estimate }) => {
      const words = estimate ? `${text} (estimate)` : text;
      const [at, size] = [pixel(x), textWidth(`▾ ${words}`)];
      // An arrow points at the line, unless the label fits on neither side of it.
      const form =
        at + size <= width + 10
          ? [`▾ ${words}`, at - 3]
          : at - size >= -40
            ? [`${words} ▾`, at - size + 3]
            : [words, Math.max(-40, width - size)];
      return { tone: "ink", forms: [form] };
    }),
    3,
    rowsTaken(bandLabels),
  );

  const labels = [...bandLabels, ...markLabels];
  const bandShape = ({ band, span: [x0, x1] }) => {
    const wash = colour(WASHES[band.severity]);
    return {
      ...upright,
      type: "rect",
      x0,
      x1,
      fillcolor: wash,
      line: band === chosen ? { width: 1, color: colour(band.severity) } : { width: 2, color: wash },
    };
  };
  return {
    rows: rowsTaken(labels),
    shapes: [
      ...bands.toReversed().map(bandShape),
      ...marks.map(({ x, estimate }) => ({
        ...upright,
        type: "line",
        x0: x,
        x1: x,
        line: { width: 1, color: colour("muted"), dash: estimate ? "dot" : "solid" },
      })),
    ],
    annotations: labels.map(({ text, left, row, tone }) => ({
      text,
      showarrow: false,
      borderpad: 0,
      borderwidth: 0,
      font: { color: colour(tone) },
      xref: "paper",
      x: 0,
      xanchor: "left",
      xshift: left,
      yref: "paper",
      y: 1,
      yanchor: "bottom",
      yshift: row * LABEL_HEIGHT + 2,
    })),
  };
}
