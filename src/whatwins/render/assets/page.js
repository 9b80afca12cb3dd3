// Navigation, folds and the packing of cards.
// Like each of the page's scripts, this sets up whatever is new on the event "contentchanged".

const targetOf = (link) => document.getElementById(link.getAttribute("href").slice(1));

// The link that was followed, and where that left its target. The page may end before a target reaches the top.
let followed = null;

// A link opens the fold that it leads to. Scrolling by hand also works in a notebook's frame.
document.addEventListener("click", (event) => {
  const link = event.target.closest("a[href^='#']");
  const target = link && targetOf(link);
  if (!target) return;
  if (target.matches("details")) target.open = true;
  if (location.protocol === "about:") event.preventDefault();
  target.scrollIntoView();
  followed = { target, top: target.getBoundingClientRect().top };
  markPlace();
});

// The target that the reader is at: the last to have passed under the bar, and of two side by side the first.
function placeAmong(targets) {
  const top = (target) => target.getBoundingClientRect().top;
  if (followed && targets.includes(followed.target) && Math.abs(top(followed.target) - followed.top) < 40) return followed.target;
  const isAtEnd = scrollY > 0 && scrollY + innerHeight > document.documentElement.scrollHeight - 2;
  const line = isAtEnd ? innerHeight : parseFloat(getComputedStyle(document.documentElement).scrollPaddingTop) + 40;
  return targets.reduce((place, target) => (top(target) < line && top(target) > top(place) ? target : place));
}

function markPlace() {
  const links = [...document.querySelectorAll(".contents a[href^='#']")].filter(targetOf);
  if (!links.length) return;
  // A topic's link leads to its first answer, and stands for its others too.
  const linkOf = new Map(links.map((link) => [targetOf(link), link]));
  for (const answer of document.querySelectorAll(".study > .answers > [data-topic]")) {
    const link = links.find((link) => link.textContent === answer.dataset.topic && answer.parentElement.contains(targetOf(link)));
    if (link) linkOf.set(answer, link);
  }
  const current = linkOf.get(placeAmong([...linkOf.keys()]));
  if (current.hasAttribute("aria-current")) return;
  for (const link of links) link.ariaCurrent = link === current ? "true" : null;
  current.parentElement.scrollTo({ left: current.offsetLeft - innerWidth / 3 });
}

// The leads fold on a phone. One that the reader has opened since stays open.
const narrow = matchMedia("screen and (max-width: 50rem)");
const foldedFor = new WeakMap();

function foldLeads() {
  for (const rest of document.querySelectorAll(".lead .rest")) {
    if (foldedFor.get(rest) !== narrow.matches) rest.open = !narrow.matches;
    foldedFor.set(rest, narrow.matches);
  }
}

// Each card takes as many thin rows of its grid as it fills, so that the next goes under the shorter column.
const [ROW, GAP_ROWS] = [2, 7]; // pixels, as in page.css; and rows
const rowsOf = (card) => Math.ceil(card.offsetHeight / ROW) + GAP_ROWS;
const packed = new Set();
const packer = new ResizeObserver((changes) => {
  for (const { target } of changes) target.style.setProperty("--rows", rowsOf(target));
  document.querySelectorAll(".leads.packs").forEach(level);
});

// The first two leads stay on top. Placing the tallest of the others first ends the columns about level.
function level(leads) {
  const cards = [...leads.children];
  const heights = [0, 0];
  for (const card of [...cards.slice(0, 2), ...cards.slice(2).sort((a, b) => rowsOf(b) - rowsOf(a))]) {
    const column = heights[1] < heights[0] ? 1 : 0;
    heights[column] += rowsOf(card);
    card.style.setProperty("--column", column + 1);
  }
}

function pack() {
  for (const gone of [...packed].filter((card) => !card.isConnected)) {
    packer.unobserve(gone);
    packed.delete(gone);
  }
  for (const card of document.querySelectorAll(".packs > *")) {
    if (!packed.has(card)) packer.observe(card);
    packed.add(card);
  }
}

function setUp() {
  foldLeads();
  pack();
  markPlace();
}

narrow.addEventListener("change", foldLeads);
addEventListener("scroll", markPlace, { passive: true });
document.addEventListener("toggle", markPlace, true);
document.addEventListener("contentchanged", setUp);
setUp();
