// Tables that are wider than the screen. Their first column and their header stay in view, by page.css.

function made(tag, className, textContent = "") {
  return Object.assign(document.createElement(tag), { className, textContent });
}

// Part of a number reads as another number, so a curtain hides any column of numbers that an edge cuts.
function drawCurtains(scrolls) {
  const frame = scrolls.parentElement;
  const outer = scrolls.getBoundingClientRect();
  const start = scrolls.querySelector("th")?.getBoundingClientRect().right ?? outer.left; // of what moves
  const end = outer.left + scrolls.clientWidth;
  const numbers = [...scrolls.querySelectorAll("th.number:not(:first-child)")].map((cell) => cell.getBoundingClientRect());
  const cutAt = (x) => numbers.find((box) => box.left < x - 3 && box.right > x + 3);
  const moreLeft = scrolls.scrollLeft > 1;
  const moreRight = scrolls.scrollLeft + scrolls.clientWidth < scrolls.scrollWidth - 1;
  const left = moreLeft ? Math.min(cutAt(start)?.right ?? start + 4, end) - start : 0;
  const right = moreRight ? end - Math.max(cutAt(end)?.left ?? end - 4, start) : 0;
  Object.assign(frame.querySelector(".curtain.left").style, { left: `${start - outer.left}px`, width: `${left}px` });
  Object.assign(frame.querySelector(".curtain.right").style, { right: `${outer.right - end}px`, width: `${right}px` });
  frame.previousElementSibling.hidden = !moreLeft && !moreRight;
}

const watched = new Set();
const watcher = new ResizeObserver((changes) => {
  for (const { target } of changes) if (target.isConnected) drawCurtains(target.closest(".scrolls"));
});

function putInFrame(scrolls) {
  const frame = made("div", "frame");
  const focused = scrolls.contains(document.activeElement) && document.activeElement;
  scrolls.replaceWith(Object.assign(made("p", "scroll-hint", "← Scroll for more columns →"), { hidden: true }), frame);
  frame.append(scrolls, made("div", "curtain left"), made("div", "curtain right"));
  scrolls.addEventListener("scroll", () => drawCurtains(scrolls), { passive: true });
  if (focused) focused.focus({ preventScroll: true });
}

function setUp() {
  for (const gone of [...watched].filter((part) => !part.isConnected)) {
    watcher.unobserve(gone);
    watched.delete(gone);
  }
  document.querySelectorAll(":not(.frame) > .scrolls").forEach(putInFrame);
  for (const part of document.querySelectorAll(".scrolls, .scrolls > table")) {
    if (!watched.has(part)) watcher.observe(part);
    watched.add(part);
  }
}

document.addEventListener("contentchanged", setUp);
setUp();
