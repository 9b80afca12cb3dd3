// Navigation and folds.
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
  const place = placeAmong(links.map(targetOf));
  const current = links.findLast((link) => targetOf(link) === place);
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

function setUp() {
  foldLeads();
  markPlace();
}

narrow.addEventListener("change", foldLeads);
addEventListener("scroll", markPlace, { passive: true });
document.addEventListener("toggle", markPlace, true);
document.addEventListener("contentchanged", setUp);
setUp();
