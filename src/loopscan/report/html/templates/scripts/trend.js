// Since when? Finds the day on which the share of runs hit changed.

function daysOf(entries, state) {
  const days = totalsBy(entries, "day")
    .filter((day) => /^\d/.test(day.name))
    .sort((a, b) => (a.name < b.name ? -1 : 1));
  return days.map((day) => {
    const clusters = clustersOf(day.entries, ownIncidents(state));
    return Object.assign(day, rateOf(clusters), { clusters, x: Date.parse(day.name) / 1000 / DAY });
  });
}

// The day that divides the runs into the two most unlike parts.
function turningPoint(days) {
  const whole = rateOf(days);
  let [hits, runs, best] = [0, 0, null];
  days.forEach((day, place) => {
    if (day.runs && runs >= RUNS_TO_JUDGE && whole.runs - runs >= RUNS_TO_JUDGE) {
      const size =
        Math.abs(hits / runs - (whole.hits - hits) / (whole.runs - runs)) * Math.sqrt(runs * (whole.runs - runs));
      if (!best || size > best.size) best = { place, size };
    }
    [hits, runs] = [hits + day.hits, runs + day.runs];
  });
  return best?.place;
}

function changeAnswer(days, state) {
  const place = turningPoint(days);
  if (!place) return "There are too few runs to tell whether the rate has changed.";
  const [before, after] = [days.slice(0, place), days.slice(place)].map((part) =>
    clustersOf(
      part.flatMap((day) => day.entries),
      ownIncidents(state),
    ),
  );
  const { isReal, p } = judged(before, after, days.length - 1);
  const [was, is] = [rateOf(before).rate, rateOf(after).rate];
  return isReal
    ? [
        bold(`${is > was ? "Worse" : "Better"} since ${days[place].name}`),
        `: ${percent(is)} of runs hit, against ${percent(was)} before (${p}).`,
      ]
    : [bold("No clear change"), " in the share of runs hit."];
}

function trendAnswer(days, sums, state) {
  const hit = days.filter((day) => day.incidents);
  const undated = sums.incidents - hit.reduce((sum, day) => sum + day.incidents, 0);
  const note = undated > 0 && ` Left out, as the log has no clock: ${plural(undated, "incident")}.`;
  if (!days.length) return [sums.entries.length ? "These logs record no times." : "Nothing matches the filters."];
  if (days.length === 1)
    return [`Only one day is covered, ${days[0].name}, with ${plural(days[0].incidents, "incident")}.`, note];
  if (!hit.length) return [`No incident from ${days[0].name} to ${days.at(-1).name}.`, note];
  const span =
    hit.length > 1 ? `First seen on ${hit[0].name}, last on ${hit.at(-1).name}.` : `Seen only on ${hit[0].name}.`;
  return [changeAnswer(days, state), ` ${span}`, note];
}

class Trend {
  constructor(section) {
    Object.assign(this, { section, chart: section.querySelector(".chart"), days: [] });
    keepDrawn(this.chart, () => this.draw());
  }

  show(entries, sums, state) {
    this.days = daysOf(entries, state);
    fill(this.section, trendAnswer(this.days, sums, state));
    const present = new Set(this.days.flatMap((day) => day.entries.filter((entry) => entry.incidents).map(familyOf)));
    this.section
      .querySelector(".legend")
      .replaceChildren(
        ...FAMILIES.filter((family) => present.has(family)).map(([, name, tone]) => legendItem("■", tone, name)),
      );
    this.chart.hidden = !this.days.length;
    return this.draw();
  }

  async draw() {
    if (!this.days.length) return;
    const isNew = !this.chart.layout;
    await drawDays(this.chart, this.days);
    if (isNew) this.chart.on("plotly_click", ({ points }) => toggleFilter("day", points[0].customdata));
  }
}
