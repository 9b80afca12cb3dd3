// Goes from address to address without loading the scripts again, and watches unfinished work.
// The server writes every page. This only puts its parts in place.

import { download } from "./saving.js";

const NOT_ANSWERING = "whatwins is not answering. Is it still running in the terminal?";

const byId = (id) => document.getElementById(id);

let loading = new AbortController();

// `keeps` is for a change that the form itself made, which may be typed in meanwhile.
export async function show(address, { push = false, keeps = false } = {}) {
  loading.abort();
  const { signal } = (loading = new AbortController());
  document.body.ariaBusy = "true";
  try {
    const answer = await fetch(address, { signal });
    const text = await answer.text();
    if (!answer.ok) return lose(text);
    const page = new DOMParser().parseFromString(text, "text/html");
    const arrived = page.getElementById("top").dataset.address;
    const isElsewhere = new URL(arrived, location).pathname !== location.pathname;
    const isSame = arrived === byId("top").dataset.address;
    if (push && !isSame) {
      history.replaceState({ scrollY }, "");
      history.pushState(null, "", arrived);
    } else {
      history.replaceState(history.state, "", arrived + location.hash);
    }
    putInPlace(page, keeps, isSame);
    if (push && isElsewhere) scrollTo(0, 0);
  } catch (error) {
    if (!signal.aborted) lose(error instanceof TypeError ? NOT_ANSWERING : String(error));
  } finally {
    if (!signal.aborted) document.body.ariaBusy = null;
  }
}

// The same page, filled in, keeps the reader's place and open folds.
function putInPlace(page, keepsForm, isSame) {
  const focused = document.activeElement.id;
  const unfolded = [...document.querySelectorAll(isSame ? "details[open][id]" : "#filters details[open]")].map(({ id }) => id);
  const [showsFilters, height] = [byId("filters").classList.contains("shown"), scrollY];
  if (isSame && byId("saved")?.hidden === false) page.getElementById("saved")?.replaceWith(byId("saved"));
  document.title = page.title;
  for (const part of page.querySelectorAll("[data-part]")) {
    const present = byId(part.id);
    if (!(keepsForm && part.dataset.part && part.dataset.part === present.dataset.part)) present.replaceWith(part);
  }
  for (const id of unfolded) byId(id)?.setAttribute("open", "");
  showFilters(showsFilters);
  document.dispatchEvent(new Event("contentchanged"));
  byId(focused)?.focus({ preventScroll: true });
  scrollTo(0, height);
}

function lose(sentence) {
  const status = byId("status");
  status.replaceChildren(byId("lost").content.cloneNode(true));
  status.querySelector("p").textContent = sentence;
  status.hidden = false;
}

async function watch() {
  const status = byId("status");
  while (status.dataset.watch && status.isConnected) {
    const answer = await fetch(status.dataset.watch).catch(() => null);
    const report = answer?.status === 200 && (await answer.json());
    // A page that is on its way brings its own status.
    if (!status.isConnected || (document.body.ariaBusy && !report)) return;
    if (!answer) return lose(NOT_ANSWERING);
    if (!report) return lose(answer.ok ? "This was stopped, since another window asked for the same study." : await answer.text());
    if (report.version === Number(status.dataset.version)) byId("progress").innerHTML = report.progress;
    else return document.body.ariaBusy || show(location.href, { keeps: true });
  }
}

async function save(button) {
  button.textContent = "Saving";
  const answer = await fetch(button.dataset.saves).catch(() => null);
  button.textContent = "Save";
  if (!answer?.ok) return lose(answer ? await answer.text() : NOT_ANSWERING);
  download(await answer.blob(), answer.headers.get("Content-Disposition").split('"')[1]);
  byId("saved")?.removeAttribute("hidden");
}

function showFilters(shown) {
  byId("filters").classList.toggle("shown", shown);
  byId("show-filters")?.setAttribute("aria-expanded", shown);
}

// What the form has no field for, such as the line on the board, stays as it is unless the variant changes.
function applyFilters(form, changed) {
  const address = new URL(location.href);
  const gone = [...form.elements].map(({ name }) => name).concat("position", "move", "answer");
  for (const name of gone) address.searchParams.delete(name);
  for (const [name, value] of new FormData(form)) address.searchParams.append(name, value);
  if (changed === "variant") for (const name of ["line", "start", "speed", "time_control"]) address.searchParams.delete(name);
  for (const menu of form.querySelectorAll(".menu")) {
    const chosen = [...menu.querySelectorAll(":checked")].map((box) => box.parentElement.textContent.trim());
    menu.firstElementChild.textContent = chosen.join(", ") || menu.dataset.empty;
  }
  show(address, { push: true, keeps: Boolean(changed) && changed !== "variant" });
}

document.addEventListener("change", ({ target }) => {
  if (target.matches("#filters :is(select, [type=checkbox])")) applyFilters(target.form, target.name);
});

document.addEventListener("submit", (event) => {
  if (event.target.id !== "filters") return;
  event.preventDefault();
  showFilters(false);
  byId("more").open = false;
  applyFilters(event.target);
});

document.addEventListener("click", async (event) => {
  const { target } = event;
  for (const menu of document.querySelectorAll(".menu[open]")) menu.open = menu.contains(target);
  const link = target.closest("a[data-in-place]");
  if (link && !(event.ctrlKey || event.metaKey || event.shiftKey)) {
    event.preventDefault();
    show(link.href, { push: true });
  } else if (target.dataset.post) {
    await fetch(target.dataset.post, { method: "POST" }).catch(() => null);
    show(location.href, { keeps: true });
  } else if (target.id === "show-filters") {
    showFilters(target.ariaExpanded !== "true");
  } else if (target.id === "save") {
    save(target);
  } else if (target.id === "copy") {
    await navigator.clipboard.writeText(target.previousElementSibling.textContent);
    target.textContent = "Copied";
  }
});

document.addEventListener("keydown", ({ key, target }) => {
  const menu = key === "Escape" && target.closest(".menu");
  if (menu) Object.assign(menu, { open: false }).firstElementChild.focus();
});

// A link within the page also makes a step in the history, and needs nothing loaded.
addEventListener("popstate", async ({ state }) => {
  if (location.pathname + location.search === byId("top").dataset.address && !document.body.ariaBusy) return;
  await show(location.href);
  if (!state?.scrollY) return;
  // The charts above the reader's place grow as they are drawn.
  const page = byId("top");
  while (page.isConnected && !("drawn" in document.body.dataset)) await new Promise(requestAnimationFrame);
  if (page.isConnected) scrollTo(0, state.scrollY);
});

function setUp() {
  const tab = document.querySelector(".tabs [aria-current]");
  tab?.parentElement.scrollTo({ left: tab.offsetLeft - innerWidth / 3 });
  watch();
}

history.replaceState(history.state, "", byId("top").dataset.address + location.hash);
document.addEventListener("contentchanged", setUp);
setUp();
