// Log text in the transcript: long text with its middle folded, and the difference between two repeats.

const END_LINES = 4;
const END_CHARACTERS = 200;

function quote(text, className = "") {
  const lines = text.split("\n");
  const head = lines.slice(0, END_LINES).join("\n").slice(0, END_CHARACTERS);
  const tail = lines.slice(-END_LINES).join("\n").slice(-END_CHARACTERS);
  const middle = text.slice(head.length, text.length - tail.length);
  const block = element("pre", { className });
  if (middle.length < 120 && middle.split("\n").length < 5) {
    block.append(text);
  } else {
    const unfold = () => {
      block.replaceChildren(text);
      block.closest("[tabindex]").focus({ preventScroll: true });
    };
    block.append(head, linkButton("⋯ show more", unfold), tail);
  }
  return block;
}

function difference(pieces, className) {
  const tags = { gone: "del", new: "ins" };
  return element(
    "pre",
    { className },
    pieces.map(([kind, text]) => (kind === "same" ? text : element(tags[kind], {}, text))),
  );
}

// A repeat shows what changed, or says that nothing did.
function quoteOrChange(text, pieces, className) {
  if (!pieces) return quote(text, className);
  if (!pieces.length)
    return element("div", { className: "same" }, /…/.test(text) ? "the same, as far as it is quoted" : "the same");
  const unchanged = pieces.filter(([kind]) => kind === "same").reduce((sum, [, same]) => sum + same.length, 0);
  const changed = pieces.reduce((sum, [, each]) => sum + each.length, -unchanged);
  // Two texts that share next to nothing read better whole than as a difference.
  return changed > 80 && changed > 4 * unchanged ? quote(text, className) : difference(pieces, className);
}
