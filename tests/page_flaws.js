// An expression: the faults of layout and contrast in what a page shows now.
(() => {
  const flaws = new Set();
  const width = document.documentElement.clientWidth;
  if (document.documentElement.scrollWidth > width) flaws.add("the page scrolls sideways");

  const luminance = (colour) => {
    const [r, g, b] = colour.match(/[\d.]+/g).map((part) => part / 255).map((c) => (c <= 0.04045 ? c / 12.92 : ((c + 0.055) / 1.055) ** 2.4));
    return 0.2126 * r + 0.7152 * g + 0.0722 * b;
  };
  const background = (element) => {
    const colour = getComputedStyle(element).backgroundColor;
    return colour.endsWith(", 0)") && colour.startsWith("rgba") ? background(element.parentElement) : colour;
  };

  const texts = document.createTreeWalker(document.body, NodeFilter.SHOW_TEXT);
  while (texts.nextNode()) {
    const node = texts.currentNode;
    const element = node.parentElement;
    if (!node.data.trim() || !element.checkVisibility() || element.closest("[aria-hidden], [aria-disabled=true], #js-plotly-tester")) continue;
    const style = getComputedStyle(element);
    const [darker, lighter] = [element.closest("svg") ? style.fill : style.color, background(element)].map(luminance).sort((a, b) => a - b);
    if ((lighter + 0.05) / (darker + 0.05) < 4.5) flaws.add(`faint: ${node.data}`);
    const frame = (element.closest(".chart, .tile, td, th, article, .panel") ?? document.body).getBoundingClientRect();
    const range = new Range();
    // A name or a hash that is longer than any word may have to break.
    for (const word of node.data.matchAll(/(?<![\w$~])[\w$~.,%]{2,16}(?![\w.,%])/g)) {
      range.setStart(node, word.index);
      range.setEnd(node, word.index + word[0].length);
      const boxes = [...range.getClientRects()].filter((box) => box.width);
      if (new Set(boxes.map((box) => Math.round(box.top))).size > 1 && !element.closest("pre, code")) flaws.add(`broken: ${word[0]}`);
      if (boxes.some((box) => box.right > frame.right + 1 || box.left < frame.left - 1)) flaws.add(`overflows: ${word[0]}`);
    }
  }
  return [...flaws];
})()
