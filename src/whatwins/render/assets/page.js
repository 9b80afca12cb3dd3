// Navigation, and tables that are wider than the screen.

function made(tag, className, textContent = "") {
  return Object.assign(document.createElement(tag), { className, textContent });
}

// A link opens the fold that it leads to. Scrolling by hand also works in a notebook's frame.
document.addEventListener("click", (event) => {
  const link = event.target.closest("a[href^='#']");
  const target = link && document.getElementById(link.getAttribute("href").slice(1));
  if (!target) return;
  if (target.matches("details")) target.open = true;
  if (location.protocol === "about:") {
    event.preventDefault();
    target.scrollIntoView();
  }
});

// The leads fold on a phone.
const narrow = matchMedia("screen and (max-width: 50rem)");
const foldLeads = () => document.querySelectorAll(".lead .rest").forEach((rest) => (rest.open = !narrow.matches));
narrow.addEventListener("change", foldLeads);
foldLeads();

const contents = [...document.querySelectorAll(".contents a")];

function markPlace() {
  const top = (link) => document.getElementById(link.getAttribute("href").slice(1)).getBoundingClientRect().top;
  const current = contents.findLast((link) => top(link) < innerHeight / 3) ?? contents[0];
  if (current.hasAttribute("aria-current")) return;
  for (const link of contents) link.ariaCurrent = link === current ? "true" : null;
  current.parentElement.scrollTo({ left: current.offsetLeft - innerWidth / 3 });
}

addEventListener("scroll", markPlace, { passive: true });

// Part of a number reads as another number, so a curtain hides any column of numbers that an edge cuts.
function drawCurtains(scrolls) {
  const frame = scrolls.parentElement;
  const edge = scrolls.getBoundingClientRect();
  const cutAt = (x) =>
    [...scrolls.querySelectorAll("th.number")].map((cell) => cell.getBoundingClientRect()).find((box) => box.left < x - 6 && box.right > x + 6);
  const moreLeft = scrolls.scrollLeft > 1;
  const moreRight = scrolls.scrollLeft + scrolls.clientWidth < scrolls.scrollWidth - 1;
  const left = moreLeft ? (cutAt(edge.left)?.right ?? edge.left + 4) - edge.left : 0;
  const right = moreRight ? edge.right - (cutAt(edge.right)?.left ?? edge.right - 4) : 0;
  frame.querySelector(".curtain.left").style.width = `${left}px`;
  frame.querySelector(".curtain.right").style.width = `${right}px`;
  frame.previousElementSibling.hidden = !moreLeft && !moreRight;
}

const watcher = new ResizeObserver((changes) => changes.forEach(({ target }) => drawCurtains(target.closest(".scrolls"))));
for (const scrolls of document.querySelectorAll(".scrolls")) {
  const frame = made("div", "frame");
  scrolls.replaceWith(Object.assign(made("p", "scroll-hint", "← Scroll for more columns →"), { hidden: true }), frame);
  frame.append(scrolls, made("div", "curtain left"), made("div", "curtain right"));
  scrolls.addEventListener("scroll", () => drawCurtains(scrolls), { passive: true });
  watcher.observe(scrolls);
  watcher.observe(scrolls.firstElementChild);
}
