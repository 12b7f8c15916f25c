// The timeline's two scales. Each gives a point's place, and ticks for a range of places.

const CLOCK_INTERVALS = [1, 2, 5, 10, 30, 60, 120, 300, 600, 1800, 3600, 7200, 21600, 43200];

// Prompts and replies take up room as calls do, but only calls have numbers.
function stepScale(points) {
  const calls = points.filter((point) => point.step);
  return {
    title: calls.length ? "step" : "in order",
    margin: 0.5,
    place: (point) => point.index,
    ticks([from, to], most) {
      const seen = calls.filter((point) => point.index >= from && point.index <= to);
      const interval = seen.length && roundInterval((seen.at(-1).step - seen[0].step + 1) / most);
      const ticks = [];
      seen.forEach((point, n) => {
        const round = Math.floor(point.step / interval) * interval;
        const isFirstPast = n ? seen[n - 1].step < round : point.step === round || point.step === 1;
        const hasRoom = !ticks.length || point.index - ticks.at(-1)[0] > (to - from) / most / 2.5;
        if (isFirstPast && hasRoom) ticks.push([point.index, number(point.step)]);
      });
      return ticks;
    },
  };
}

// Null for a log with no clock. A point with no time of its own takes that of the point before it.
function clockScale(points) {
  let latest = points.find((point) => point.time)?.time;
  const start = latest;
  const times = new Map(points.map((point) => [point, (latest = Math.max(latest, point.time ?? 0))]));
  if (!(latest - start >= 1)) return null;
  return {
    title: `time, from ${isoTime(start).slice(0, 10)} (UTC)`,
    margin: 0.3,
    place: (point) => times.get(point) - start,
    ticks([from, to], most) {
      const least = ((to - from) / most) * 1.3;
      const interval = CLOCK_INTERVALS.find((each) => each >= least) ?? DAY * roundInterval(least / DAY);
      const [left, right] = interval >= DAY ? [5, 10] : [to - from > DAY ? 5 : 11, interval >= 60 ? 16 : 19];
      const ticks = [];
      for (let time = Math.ceil((start + from) / interval) * interval; time <= start + to; time += interval) {
        ticks.push([time - start, isoTime(time).slice(left, right).replace("T", "<br>")]);
      }
      return ticks;
    },
  };
}

// From one point to another, widened on both sides by a share of that length.
function rangeOf(scale, first, last, share) {
  const [from, to] = [scale.place(first), scale.place(last)];
  const margin = scale.margin + (to - from) * share;
  return [from - margin, to + margin];
}
