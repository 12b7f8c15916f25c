// The table of incidents. The same incident in many sessions is one row that opens, and only one page of rows exists as elements.

const PAGE_ROWS = 25;
const MEMBER_ROWS = 25;
const ORDERS = {
  severity: (row) => row.entries.some((entry) => entry.severity === "critical"),
  incident: (row) => (row.worst ?? row).name.summary.toLowerCase(),
  model: (row) => row.entries[0].model,
  day: (row) => datesOf(row).at(-1) ?? "",
  calls: (row) => row.wasted_calls,
  tokens: (row) => row.wasted_tokens ?? -1,
  cost: (row) => row.wasted_usd ?? -1,
};
const ASCENDING_FIRST = ["incident", "model"];

function datesOf(row) {
  return distinct(row.entries, "day")
    .filter((day) => /^\d/.test(day))
    .sort();
}

// `sort` is a column's name, after a minus sign for largest first.
function sorted(rows, sort = "") {
  rows.sort(byWaste);
  const column = sort.replace("-", "");
  if (!Object.hasOwn(ORDERS, column)) return rows;
  const sign = sort.startsWith("-") ? -1 : 1;
  for (const row of rows) row.rank = ORDERS[column](row);
  return rows.sort((a, b) => sign * ((a.rank > b.rank) - (a.rank < b.rank)));
}

function tableRow(row, className, ...what) {
  const [models, dates] = [distinct(row.entries, "model"), datesOf(row)];
  const figure = (text, isKnown, unit) => {
    const cell = element("td", { className: isKnown ? "number" : "number absent" }, isKnown ? text : "–");
    if (unit) cell.dataset.unit = unit;
    return cell;
  };
  return element(
    "tr",
    { className },
    element("td", {}, badge(ORDERS.severity(row) ? "critical" : "warning")),
    element("td", { className: "what" }, ...what),
    element(
      "td",
      {},
      models.length > 1
        ? plural(models.length, "model")
        : element(
            "button",
            { type: "button", className: "link", onclick: () => toggleFilter("model", models[0]) },
            breakable(models[0]),
          ),
    ),
    element(
      "td",
      { className: dates.length ? "day" : "day absent" },
      element("span", {}, dates[0] ?? "–"),
      dates.length > 1 && [" ", element("span", {}, `to ${dates.at(-1)}`)],
    ),
    figure(number(row.wasted_calls), true, row.wasted_calls === 1 ? "call" : "calls"),
    figure(wastedTokens(row), row.wasted_tokens != null, "tokens"),
    figure(wastedMoney(row), row.wasted_usd != null),
  );
}

function incidentRow(row, className) {
  const { finding, session, kind, harness } = row.entries[0];
  const { first_call: first, last_call: last } = finding;
  const steps = first && (first === last ? `step ${number(first)}` : `steps ${number(first)}–${number(last)}`);
  // An incident that began before the scan's filters has no card.
  const title = !finding.continued
    ? pageLink(session, finding, { id: `at-${finding.id}` }, finding.summary)
    : finding.summary;
  const notes = dotted(
    kind,
    harness,
    session.log,
    steps,
    finding.known && "in the baseline",
    !row.incidents && "began outside the filters",
  );
  return tableRow(row, className, title, element("small", {}, breakable(notes)));
}

function groupRows(group, state) {
  if (group.members.length === 1) return [incidentRow(group.members[0], "")];
  const isOpen = state.open === group.name;
  const limit = Number(state.members) || MEMBER_ROWS;
  const label = `${number(group.members.length)} alike, in ${plural(distinct(group.entries, "session").length, "session")}`;
  const toggle = () => changeState({ open: isOpen ? null : group.name, members: null }, "replaceState");
  const opener = element(
    "button",
    { type: "button", className: "link opener", id: `open-${group.name}`, onclick: toggle },
    label,
  );
  opener.setAttribute("aria-expanded", isOpen);
  const head = tableRow(
    group,
    "group",
    opener,
    `The worst: ${group.worst.name.summary}`,
    element("small", {}, group.entries[0].kind),
  );
  if (!isOpen) return [head];
  const rows = sorted(group.members, state.sort)
    .slice(0, limit)
    .map((member) => incidentRow(member, "member"));
  if (group.members.length > limit) {
    const more = linkButton(`Show more: ${number(group.members.length - limit)} are left`, () =>
      changeState({ members: 4 * limit }, "replaceState"),
    );
    rows.push(
      element(
        "tr",
        { className: "member" },
        element("td", { colSpan: 7 }, Object.assign(more, { id: "more-members" })),
      ),
    );
  }
  return [head, ...rows];
}

function goToList() {
  byId("incidents").querySelector("h2").focus({ preventScroll: true });
  byId("incidents").scrollIntoView();
}

function groupsOf(entries) {
  const groups = totalsBy(ofIncidents(entries), "group");
  for (const group of groups) {
    group.members = totalsBy(group.entries, "finding").sort(byWaste);
    [group.worst] = group.members;
  }
  return groups;
}

function showIncidents(groups, state) {
  const section = byId("incidents");
  const pages = Math.max(1, Math.ceil(groups.length / PAGE_ROWS));
  const page = clamp(Number.parseInt(state.page, 10) || 1, 1, pages);
  const shown = sorted(groups, state.sort).slice((page - 1) * PAGE_ROWS, page * PAGE_ROWS);
  section.querySelector("tbody").replaceChildren(...shown.flatMap((group) => groupRows(group, state)));
  section.querySelector("table").hidden = byId("to-list").hidden = !groups.length;
  const listed = groups.reduce((sum, group) => sum + group.members.length, 0);
  byId("shown").textContent = listed
    ? dotted(
        listed === groups.length ? number(listed) : `${number(listed)} in ${plural(groups.length, "row")}`,
        !state.sort && "most wasteful first",
      )
    : "None";
  for (const header of section.querySelectorAll("th")) {
    const column = header.dataset.sort;
    const order = { [column]: "ascending", [`-${column}`]: "descending" }[state.sort];
    header.setAttribute("aria-sort", order ?? "none");
    const isAscendingNext = order ? order === "descending" : ASCENDING_FIRST.includes(column);
    header.firstChild.onclick = () => changeState({ sort: isAscendingNext ? column : `-${column}`, page: null });
  }
  byId("pager").hidden = pages === 1;
  byId("page").textContent = `Page ${number(page)} of ${number(pages)}`;
  for (const [id, other] of [
    ["previous-page", page - 1],
    ["next-page", page + 1],
  ]) {
    const exists = other >= 1 && other <= pages;
    enable(byId(id), exists);
    byId(id).onclick = () => {
      if (!exists) return;
      changeState({ page: other });
      goToList();
    };
  }
}
