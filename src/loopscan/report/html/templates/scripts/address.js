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

// A link to a session's page. The state goes along for that page's link back, and stays in this address for Back.
function pageLink(session, finding, properties, content) {
  const state = () => stateText({ ...readState(), at: finding?.id });
  const address = () => `${session.page}?${state()}${finding ? `#${finding.id}` : ""}`;
  const onclick = () => {
    link.href = address();
    history.replaceState(null, "", `#${state()}`);
  };
  const link = element("a", { ...properties, href: address(), onclick }, content);
  return link;
}
