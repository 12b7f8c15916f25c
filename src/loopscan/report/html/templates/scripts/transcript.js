// A session as a list of rows: single entries, folds of repeats, and gaps for what the page does not quote.

const VARIANTS_SHOWN = 3;
const ROWS_PRINTED = 4;
const STATE_TONES = {
  failed: "critical",
  blocked: "warning",
  stopped: "warning",
  "no result": "info",
  "not run": "info",
};

class Transcript {
  constructor(pane, session, onSelect) {
    Object.assign(this, { pane, session, onSelect, entries: new Map() });
    this.items = session.rows.map((row) => this.item(row));
    pane.replaceChildren(...this.items);
  }

  rowOf(point) {
    return this.session.rows.findLastIndex((row) => row.first <= point.index);
  }

  select(point, shouldScroll) {
    const place = this.rowOf(point);
    const chosen = this.entries.get(point.variant) ?? this.items[place].firstChild;
    chosen.hidden = false;
    this.pane.querySelector(".selected")?.classList.remove("selected");
    chosen.classList.add("selected");
    this.items.forEach((item, n) => item.classList.toggle("near", Math.abs(n - place) <= ROWS_PRINTED));
    if (!shouldScroll) return;
    scrollWithin(this.pane, this.items[place]);
    scrollWithin(this.pane, chosen);
  }

  // The first and the last point of the rows that can be seen.
  inSight() {
    const {
      pane,
      items,
      session: { rows, points },
    } = this;
    const first = rows[items.findIndex((item) => item.offsetTop + item.offsetHeight > pane.scrollTop + 8)] ?? rows[0];
    const last = rows[items.findLastIndex((item) => item.offsetTop < pane.scrollTop + pane.clientHeight - 8)] ?? first;
    return [
      points.find((point) => point.index >= first.first),
      points.findLast((point) => point.index < last.first + last.size),
    ];
  }

  item(row) {
    const bands = row.findings.map((id) => this.session.bandOf.get(id)).filter(Boolean);
    const item = element("li", { className: bands[0]?.severity ?? "" });
    const title = [
      element("b", {}, capitalized(row.steps || row.holds)),
      ` ${dotted(" ", row.steps && row.holds, row.cost).trim()}`,
    ];
    if (!row.variants.length) {
      const first = () => this.session.points.find((point) => point.index >= row.first);
      item.append(
        element(
          "div",
          { className: "gap", onclick: () => this.onSelect(first().index) },
          title,
          " · not quoted on this page; ",
          element("code", {}, "loopscan show"),
          " has all",
        ),
      );
      return item;
    }
    const links = bands.map((band) => element("a", { href: `#${band.card}`, className: "row-link" }, bandName(band)));
    if (row.size > 1) {
      const sameness = row.distinct === 1 ? "all the same" : `${number(row.distinct)} distinct`;
      item.append(element("div", { className: "fold" }, title, ` · ${sameness} `, links));
    }
    const entries = row.variants.map((variant) => this.entry(variant, row, row.size > 1 ? [] : links));
    item.append(...entries);
    this.foldAway(entries, row);
    return item;
  }

  // A long fold shows its first few variants and its last.
  foldAway(entries, row) {
    const folded = entries.length > VARIANTS_SHOWN + 2 ? entries.slice(VARIANTS_SHOWN, -1) : [];
    const unquoted = row.distinct - entries.length;
    if (!folded.length && !unquoted) return;
    folded.forEach((entry) => (entry.hidden = true));
    const unfold = linkButton(`⋯ show ${number(folded.length)} more`, () => {
      folded.forEach((entry) => (entry.hidden = false));
      unfold.remove();
      this.pane.focus({ preventScroll: true });
    });
    const note = element(
      "div",
      { className: "unfold" },
      folded.length && unfold,
      unquoted && element("small", {}, `${number(unquoted)} more not quoted on this page`),
    );
    (folded.at(-1) ?? entries.at(-1)).after(note);
  }

  entry(variant, row, links) {
    const point = this.session.pointAt.get(variant.index);
    const { changes } = variant;
    const header = element(
      "header",
      {},
      element("b", {}, pointName(point)),
      point.state !== "ok" && badge(STATE_TONES[point.state], point.state),
      variant.times > 1 && element("b", {}, `×${number(variant.times)}`),
      changes?.since && element("small", {}, `compared with step ${number(changes.since)}`),
      links,
      element("small", {}, dotted(row.size === 1 && row.cost, variant.where)),
    );
    const part = (label, content) => [element("dt", {}, label), element("dd", {}, content)];
    const body =
      point.kind === "call"
        ? element(
            "dl",
            {},
            variant.said && part("Said", quote(variant.said, "prose")),
            part("Call", quoteOrChange(variant.text, changes?.text)),
            variant.result != null && part("Result", quoteOrChange(variant.result, changes?.result, "result")),
          )
        : variant.text
          ? quoteOrChange(variant.text, changes?.text, "prose")
          : point.kind === "reply" && element("small", {}, "no text");
    const onclick = () => entry.classList.contains("selected") || this.onSelect(variant.index);
    const entry = element("div", { className: `entry ${point.kind} ${point.state}`, onclick }, header, body);
    this.entries.set(variant.index, entry);
    return entry;
  }
}
