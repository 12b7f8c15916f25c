// Filters, order and place live in the address, so that a link or Back brings them back.

function readState() {
  return Object.fromEntries(new URLSearchParams(location.hash.slice(1)));
}

function stateText(state) {
  return new URLSearchParams(Object.entries(state).filter(([, value]) => value)).toString();
}

// `how` is "pushState" for a step that Back should undo.
function changeState(changes, how = "pushState") {
  history[how](null, "", `#${stateText({ ...readState(), at: null, ...changes })}`);
  dispatchEvent(new Event("statechange"));
}

function setFilters(changes, how) {
  changeState({ ...changes, page: null }, how);
}

function toggleFilter(key, value) {
  setFilters({ [key]: readState()[key] === value ? null : value });
}

// The session's page gets the state, for its link back.
function pageAddress(session, finding) {
  return `${session.page}?${stateText({ ...readState(), at: finding?.id })}${finding ? `#${finding.id}` : ""}`;
}
