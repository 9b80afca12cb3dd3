// The figures behind a chart's mark, by mouse, finger or keyboard.

const REACH = 44; // how far from a mark a pointer may be, in pixels
const KEY_STEPS = { ArrowRight: 1, ArrowDown: 1, ArrowLeft: -1, ArrowUp: -1, PageDown: 10, PageUp: -10, End: Infinity, Home: -Infinity };

const tooltip = document.getElementById("vg-tooltip-element");

function marksOf(chart) {
  return [...chart.querySelectorAll(".role-mark > *")].filter((mark) => mark.__data__?.tooltip);
}

// The tooltip is that of the nearest mark, since a finger cannot hit a dot.
function nearestMark(chart, { clientX, clientY }) {
  let nearest = null;
  let least = REACH;
  const isRow = chart.matches(".of-rows");
  for (const mark of marksOf(chart)) {
    const box = mark.getBoundingClientRect();
    const across = Math.max(box.left - clientX, clientX - box.right, 0);
    const down = Math.max(box.top - clientY, clientY - box.bottom, 0);
    // Along a row of dots and intervals, any point of the row will do.
    const distance = Math.hypot(isRow ? across / 12 : across, down);
    if (distance <= least) [nearest, least] = [mark, distance];
  }
  return nearest;
}

// With no mark, the tooltip goes.
function pick(mark) {
  const last = document.querySelector(".chart .picked");
  if (mark && mark === last) return;
  last?.classList.remove("picked");
  tooltip.hidden = !mark;
  if (!mark) return;
  mark.classList.add("picked");
  const table = document.createElement("table");
  for (const texts of Object.entries(mark.__data__.tooltip).filter(([, value]) => value !== "")) {
    const row = table.insertRow();
    for (const text of texts) row.insertCell().textContent = text;
  }
  tooltip.replaceChildren(table);
  const box = mark.getBoundingClientRect();
  const left = Math.min(box.left + box.width / 2 - tooltip.offsetWidth / 2, document.documentElement.clientWidth - tooltip.offsetWidth - 8);
  const above = box.top - tooltip.offsetHeight - 12;
  tooltip.style.left = `${Math.max(left, 8) + scrollX}px`;
  tooltip.style.top = `${(above > 48 ? above : box.bottom + 12) + scrollY}px`;
}

function pickNearest(event) {
  const chart = event.target.closest?.(".chart");
  pick(chart && nearestMark(chart, event));
}

// Rows go from top to bottom, and other marks from left to right.
function step(chart, steps) {
  const side = chart.matches(".of-rows") ? "top" : "left";
  const placed = marksOf(chart).map((mark) => ({ mark, at: Math.round(mark.getBoundingClientRect()[side]) }));
  const marks = placed.sort((a, b) => a.at - b.at).map(({ mark }) => mark);
  const from = marks.indexOf(chart.querySelector(".picked"));
  const mark = marks[Math.max(0, Math.min(from + steps, marks.length - 1))];
  mark?.scrollIntoView({ block: "nearest" });
  pick(mark);
  // A screen reader follows the focus, which stays on the chart.
  document.getElementById("spoken").textContent = mark ? tooltip.innerText : "";
}

document.addEventListener("pointermove", (event) => event.pointerType === "mouse" && pickNearest(event));
document.addEventListener("pointerup", pickNearest);
document.addEventListener("focusin", ({ target }) => target.matches(".chart:focus-visible") && step(target, 0));
document.addEventListener("focusout", ({ target }) => target.matches(".chart") && target.querySelector(".picked") && pick(null));
document.addEventListener("keydown", (event) => {
  if (event.key === "Escape") pick(null);
  if (!event.target.matches(".chart") || !(event.key in KEY_STEPS) || event.altKey || event.ctrlKey || event.metaKey) return;
  event.preventDefault();
  step(event.target, KEY_STEPS[event.key]);
});
document.addEventListener("contentchanged", () => pick(null));
addEventListener("resize", () => pick(null));
