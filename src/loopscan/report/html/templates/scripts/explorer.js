// Keeps the timeline and the transcript on the same step, whichever of them is used.

class Explorer {
  constructor() {
    keepDrawn(byId("chart"), () => this.draw());
    byId("previous-step").onclick = () => this.move(-1);
    byId("next-step").onclick = () => this.move(1);
    byId("skip").onclick = () => this.skip(1);
    byId("zoom-in").onclick = () => this.zoomToBand();
    byId("zoom-out").onclick = () => this.zoom(null);
    byId("clock").onclick = () =>
      this.useScale(this.scale === this.session.byStep ? this.session.byClock : this.session.byStep);
    byId("explorer").onkeydown = (event) => this.onKey(event);
    // Plotly swallows the press that would have given the chart the keyboard.
    byId("chart").addEventListener("pointerdown", () =>
      byId("chart").focus({ preventScroll: true, focusVisible: false }),
    );
    byId("transcript").onscroll = () => {
      clearTimeout(this.scrolling);
      this.scrolling = setTimeout(() => this.mark(), 60);
    };
  }

  // Shows a session at the start of one of its findings.
  show(session, findingId) {
    byId("explorer").hidden = !session?.points.length;
    if (byId("explorer").hidden) return;
    if (session !== this.session) this.open(session);
    this.band = session.bandOf.get(findingId);
    this.range = null;
    this.select(this.band?.first ?? session.points[0].index, true);
    this.draw();
  }

  open(session) {
    this.session = Object.assign(session, {
      pointAt: new Map(session.points.map((point) => [point.index, point])),
      bandOf: new Map(session.bands.map((band) => [band.id, band])),
      byStep: stepScale(session.points),
      byClock: clockScale(session.points),
    });
    this.scale = session.byStep;
    this.transcript = new Transcript(byId("transcript"), session, (index) => this.select(index, false));
    const looks = Object.entries(LOOKS).filter(([name]) => session.points.some((point) => lookOf(point) === name));
    byId("legend").replaceChildren(
      ...looks.map(([name, look]) => legendItem(look.glyph, look.tone, name)),
      legendItem("▬", "info", "in the transcript's window"),
    );
    byId("legend").lastChild.className = "hint";
    byId("thinned").hidden = !session.thinned;
    byId("clock").hidden = !session.byClock;
  }

  async draw() {
    if (byId("explorer").hidden || !window.Plotly) return;
    byId("zoom-in").hidden = !this.band;
    enable(byId("zoom-out"), this.range);
    byId("clock").setAttribute("aria-pressed", this.scale === this.session.byClock);
    const chart = byId("chart");
    const isNew = !chart.layout;
    await drawTimeline(chart, this);
    if (!isNew) return;
    chart.on("plotly_click", ({ points }) => this.select(points[0].customdata, true));
    chart.on("plotly_relayout", (change) => {
      if ("xaxis.range[0]" in change) this.zoom([change["xaxis.range[0]"], change["xaxis.range[1]"]]);
    });
  }

  mark() {
    this.inSight = this.transcript.inSight();
    markSelection(byId("chart"), this);
  }

  select(index, shouldScroll) {
    const { points, pointAt, rows, steps } = this.session;
    const point = (this.point = pointAt.get(index));
    this.transcript.select(point, shouldScroll);
    const details = [
      point.title,
      point.state !== "ok" && point.state,
      point.where,
      point.time && `${isoTime(point.time).replace("T", " ")} UTC`,
    ];
    const name = point.step ? `Step ${number(point.step)} of ${number(steps)}` : details.shift();
    byId("selection").replaceChildren(element("b", {}, name), ` · ${dotted(...details)}`);
    enable(byId("previous-step"), point !== points[0]);
    enable(byId("next-step"), point !== points.at(-1));
    const place = this.transcript.rowOf(point);
    enable(byId("skip"), rows[place].size > 1 && place + 1 < rows.length);
    this.mark();
    const x = this.scale.place(point);
    if (this.range && (x < this.range[0] || x > this.range[1])) {
      const half = (this.range[1] - this.range[0]) / 2;
      this.zoom([x - half, x + half]);
    }
  }

  move(distance) {
    const { points } = this.session;
    this.select(points[clamp(points.indexOf(this.point) + distance, 0, points.length - 1)].index, true);
  }

  skip(distance) {
    const { rows, points } = this.session;
    const row = rows[this.transcript.rowOf(this.point) + distance];
    if (row) this.select(points.find((point) => point.index >= row.first).index, true);
  }

  onKey(event) {
    const distance = { ArrowLeft: -1, ArrowRight: 1, Home: -Infinity, End: Infinity }[event.key];
    if (event.key === "Escape") this.zoom(null);
    if (!distance || event.altKey || event.ctrlKey || event.metaKey) return;
    event.preventDefault();
    if (event.shiftKey) this.skip(distance);
    else this.move(distance);
  }

  zoom(range) {
    this.range = range;
    this.draw();
  }

  zoomToBand() {
    const { pointAt } = this.session;
    const [from, to] = rangeOf(this.scale, pointAt.get(this.band.first), pointAt.get(this.band.last), 0.08);
    this.zoom([from - 3, to + 3]);
  }

  useScale(scale) {
    this.scale = scale;
    this.zoom(null);
  }
}
