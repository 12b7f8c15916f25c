// Starts the report: shows the incident that the address names, and copies its ticket.

// Cards beyond the first few travel packed, as markup that the templates have escaped.
function addMarkup(parent, markup) {
  parent.insertAdjacentHTML("beforeend", markup);
}

function showCard(cards, place) {
  const { id, card } = cards[place];
  if (!byId(id)) addMarkup(byId("cards"), card);
  document.querySelector(".card.chosen")?.classList.remove("chosen");
  byId(id).classList.add("chosen");
  if (cards.length === 1) return;
  const link = byId("index").children[place].firstChild;
  byId("index").querySelector("[aria-current]")?.removeAttribute("aria-current");
  link.setAttribute("aria-current", "true");
  scrollWithin(byId("index"), link);
  byId("position").textContent = `${number(place + 1)} of ${number(cards.length)}`;
  for (const [name, other] of [
    ["previous-card", cards[place - 1]],
    ["next-card", cards[place + 1]],
  ]) {
    enable(byId(name), other);
    byId(name).onclick = () => other && goTo(other.id);
  }
}

// Unlike a plain link, this leaves the page scrolled where it is.
function goTo(id) {
  history.pushState(null, "", `#${id}`);
  dispatchEvent(new Event("hashchange"));
}

async function copy(text, button) {
  const label = (button.dataset.label ??= button.textContent);
  try {
    await navigator.clipboard.writeText(text);
    button.textContent = "Copied";
    setTimeout(() => (button.textContent = label), 2000);
  } catch {
    // A page served over plain HTTP, or in a sandboxed frame, has no clipboard.
    byId("ticket")?.remove();
    byId("lost").before(element("pre", { id: "ticket", className: "notice info" }, text));
    getSelection().selectAllChildren(byId("ticket"));
    button.textContent = "Selected below: copy it by hand";
  }
}

function setUpIndex(cards) {
  addMarkup(byId("index"), cards.map((card) => card.row ?? "").join(""));
  byId("pager").hidden = false;
  byId("index").onclick = (event) => {
    const link = event.target.closest("a");
    if (!link || event.ctrlKey || event.metaKey || event.shiftKey) return;
    event.preventDefault();
    goTo(link.hash.slice(1));
    const headline = document.querySelector(".chosen .headline");
    headline.focus({ preventScroll: true });
    headline.scrollIntoView({ block: "nearest" });
  };
}

(async () => {
  const { cards, transcripts } = JSON.parse(await unpack("data"));
  const explorer = new Explorer();
  const follow = () => {
    const named = cards.findIndex((card) => `#${card.id}` === location.hash);
    const place = Math.max(0, named);
    byId("lost").hidden = named >= 0 || !location.hash;
    showCard(cards, place);
    byId("copy").onclick = () => copy(cards[place].ticket, byId("copy"));
    explorer.show(transcripts[cards[place].transcript], cards[place].finding);
  };
  cards.forEach((card, place) => {
    const band = transcripts[card.transcript]?.bands.find((each) => each.id === card.finding);
    if (band) Object.assign(band, { card: card.id, number: cards.length > 1 && place + 1 });
  });
  if (cards.length > 1) setUpIndex(cards);
  // The dashboard hands over its filters, to get them back.
  if (byId("back")) byId("back").hash = location.search.slice(1);
  byId("copy").hidden = false;
  document.body.classList.add("ready");
  addEventListener("hashchange", follow);
  follow();
  // The browser has scrolled to where the card stood before the others were hidden.
  if (location.hash) scrollTo(0, 0);
  await loadPlotly();
  await explorer.draw();
  document.body.dataset.ready = "true";
})();
