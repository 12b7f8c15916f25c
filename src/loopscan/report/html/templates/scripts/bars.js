// Lists of bars, each of which filters the page or opens a session.

const MOST_BARS = 200;

// `parts` are [share of the track, colour].
function filledTrack(parts) {
  return element(
    "span",
    { className: "track" },
    parts
      .filter(([share]) => share > 0)
      .map(([share, tone]) => {
        const part = element("span");
        Object.assign(part.style, { width: `${100 * share}%`, background: `var(--${tone})` });
        return part;
      }),
  );
}

function intervalTrack({ rate, low, high }, end) {
  const [interval, dot] = ["interval", "rate"].map((className) => element("span", { className }));
  Object.assign(interval.style, {
    left: `${(100 * low) / end}%`,
    width: `${(100 * (Math.min(high, end) - low)) / end}%`,
  });
  dot.style.left = `${(100 * rate) / end}%`;
  return element("span", { className: "track" }, interval, dot);
}

function barContent(name, figure, track, note) {
  return [
    element("span", { className: "name" }, breakable(name)),
    element("span", { className: "number" }, figure),
    track,
    note && element("small", {}, note),
  ];
}

// The id lets the keyboard keep its place when the list is drawn again.
function filterBar(list, key, name, ...content) {
  const bar = element(
    "button",
    { type: "button", className: "bar", id: `${list}-${name}`, onclick: () => toggleFilter(key, name) },
    barContent(name, ...content),
  );
  bar.setAttribute("aria-pressed", readState()[key] === name);
  return bar;
}

// The first few rows, or all if the reader has asked for them. `id` names the list in the address.
function barList(id, rows, most, barOf) {
  const isWhole = readState().all === id;
  const isLong = rows.length > most + 1;
  const shown = rows.slice(0, isWhole || !isLong ? MOST_BARS : most);
  const label = isWhole
    ? "Show fewer"
    : rows.length > MOST_BARS
      ? `Show the first ${MOST_BARS}`
      : `Show all ${number(rows.length)}`;
  const toggle =
    isLong &&
    Object.assign(
      linkButton(label, () => changeState({ all: isWhole ? null : id }, "replaceState")),
      { id: `all-${id}` },
    );
  return [
    element(
      "ul",
      { className: "bars" },
      shown.map((row) => element("li", {}, barOf(row))),
    ),
    toggle,
  ];
}

// A long name may wrap after a slash or an underscore, instead of within a word.
function breakable(name) {
  return name.split(/(?<=[/_:])(?![/_])/).flatMap((part) => [part, element("wbr")]);
}

function fill(section, answer, ...content) {
  section.querySelector(".answer").replaceChildren(...answer.flat().filter(Boolean));
  section.querySelector(".content")?.replaceChildren(...content.flat().filter(Boolean));
}

function bold(text) {
  return element("b", {}, text);
}
