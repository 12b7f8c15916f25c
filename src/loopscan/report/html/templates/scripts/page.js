"use strict";
// The page's packed data, and making elements. Log text reaches an element only as a text node.

async function unpack(id) {
  const text = atob(byId(id).textContent);
  const bytes = new Uint8Array(text.length);
  for (let i = 0; i < text.length; i++) bytes[i] = text.charCodeAt(i);
  return new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"))).text();
}

function byId(id) {
  return document.getElementById(id);
}

// Children that are null, false or empty are left out.
function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children.flat().filter(Boolean));
  return made;
}

function linkButton(text, onclick) {
  return element("button", { type: "button", className: "link", onclick }, text);
}

function badge(tone, text = tone) {
  return element("span", { className: `badge ${tone}` }, text);
}

// A button that is truly disabled would lose the keyboard's focus.
function enable(button, isEnabled) {
  button.setAttribute("aria-disabled", !isEnabled);
}

// Scrolls `pane`, and never the page, until `child` can be seen.
function scrollWithin(pane, child) {
  const [outer, inner] = [pane, child].map((each) => each.getBoundingClientRect());
  if (inner.top >= outer.top && inner.bottom <= outer.bottom) return;
  pane.scrollTop += inner.top - outer.top - Math.max(0, (outer.height - inner.height) / 3);
}

function clamp(value, lowest, highest) {
  return Math.max(lowest, Math.min(highest, value));
}
