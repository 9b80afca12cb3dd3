// Moves on the board of the explorer and of practice: by clicks, by dragging, by typing and by the keys.

import { show } from "./app.js";
import { drawBoard, element } from "./boards.js";

const ENGINE_PAUSE = 250; // milliseconds on a position before the engine is asked, so that stepping is free

let position = null; // as boards.py gives it
let picked = null; // the square of the piece that is being moved
let wasPicked = false; // before this press, so that a second click puts it down
let furthest = ""; // the line that stepping back has left, and stepping on retraces
let games = ""; // the address without its line, since a line is retraced only in the same games
let turn = Promise.resolve();

const one = (selector) => document.querySelector(selector);
const movesOf = (line) => line.split(" ").filter(Boolean);

// Keys come faster than pages, so each step waits for the position before it.
function inTurn(step) {
  turn = turn.then(step);
}

function goTo(text) {
  const { address, addsTo } = one(".playable").dataset;
  const target = new URL(address, location);
  target.searchParams.set(addsTo, text);
  return show(target, { push: true, keeps: true });
}

const play = (move) => goTo(`${one(".explorer")?.dataset.line ?? ""} ${move}`);

function step(way) {
  const moves = movesOf(one(".explorer").dataset.line);
  if (way !== "on") return moves.length && goTo(way === "back" ? moves.slice(0, -1).join(" ") : "");
  const next = movesOf(furthest)[moves.length] ?? one(".explorer .move")?.dataset.move;
  return next && play(next);
}

// Castling is the king's move to either its own square or the rook's.
function targetsOf(move) {
  const castles = position.moves[move].match(/^O-O(-O)?/);
  const others = castles ? (castles[1] ? "ca" : "gh") : "";
  return [move.slice(2, 4), ...[...others].map((file) => file + move[1])];
}

function movesTo(square, from) {
  const own = Object.keys(position.moves).filter((move) => (from ? move.startsWith(from) : move[1] === "@"));
  const exact = own.filter((move) => move.slice(2, 4) === square);
  return exact.length ? exact : own.filter((move) => targetsOf(move).includes(square));
}

function pick(square) {
  picked = square;
  const targets = square ? Object.keys(position.moves).filter((move) => move.startsWith(square)).map((move) => move.slice(2, 4)) : [];
  for (const rect of document.querySelectorAll(".playable [data-square]")) {
    rect.classList.toggle("held", rect.dataset.square === square);
    rect.classList.toggle("reachable", targets.includes(rect.dataset.square));
  }
}

// A promotion has several moves to one square, and a drop could be a slip, so those are asked about.
function offer(moves) {
  pick(null);
  if (moves.length === 1 && moves[0][1] !== "@") return play(moves[0]);
  const buttons = moves.map((move) => Object.assign(element("button", position.moves[move]), { onclick: () => play(move) }));
  one(".choose").replaceChildren(...buttons);
  one(".choose").hidden = !moves.length;
}

const squareAt = ({ clientX, clientY }) => document.elementsFromPoint(clientX, clientY).find((found) => found.matches(".playable [data-square]"))?.dataset.square;

document.addEventListener("pointerdown", (event) => {
  const square = !event.button && event.target.closest(".playable .board") && squareAt(event);
  if (!square) return;
  one(".choose").hidden = true;
  wasPicked = square === picked;
  if (wasPicked) return;
  const moves = picked ? movesTo(square, picked) : [];
  if (moves.length) offer(moves);
  else if (Object.keys(position.moves).some((move) => move.startsWith(square))) pick(square);
  else offer(picked ? [] : movesTo(square));
});

document.addEventListener("pointerup", (event) => {
  const square = picked && squareAt(event);
  if (square && square !== picked) offer(movesTo(square, picked));
  else if (square && wasPicked) pick(null);
});

// As people type moves: in any letter case unless that matters, with or without captures and checks.
function typedMove(text) {
  const bare = (san) => san.replace(/^\d+\s*\.+|[\sx+#=!?-]/g, "").replaceAll("0", "O").replace(/^P?@/, "@");
  const spelled = (spelling) =>
    Object.keys(position.moves).filter((move) => [move, position.moves[move]].some((name) => spelling(name) === spelling(text)));
  const exact = spelled(bare);
  return exact.length ? exact : spelled((name) => bare(name).toLowerCase());
}

document.addEventListener("submit", (event) => {
  if (!event.target.matches(".typed-move")) return;
  event.preventDefault();
  const input = event.target.elements[0];
  const moves = typedMove(input.value);
  if (moves.length === 1) return play(moves[0]);
  input.setCustomValidity(`${input.value} ${moves.length ? "could be several moves" : "is not a legal move here"}.`);
  input.reportValidity();
  input.oninput = () => input.setCustomValidity("");
});

document.addEventListener("click", ({ target }) => target.matches(".explorer [data-step]") && inTurn(() => step(target.dataset.step)));

document.addEventListener("change", ({ target }) => {
  if (target.id === "start") show(`${target.dataset.address}&${new URLSearchParams({ start: target.value })}`, { push: true, keeps: true });
});

document.addEventListener("keydown", (event) => {
  const isIdleBox = event.target.id === "typed-move" && !event.target.value && event.key.startsWith("Arrow");
  if (!one(".explorer") || (event.target.closest("input, select, #filters, .scrolls") && !isIdleBox) || event.altKey || event.ctrlKey || event.metaKey) return;
  const moves = [...document.querySelectorAll(".explorer .move")];
  const way = { ArrowLeft: "back", ArrowRight: "on" }[event.key];
  const rows = moves.length && { ArrowDown: 1, ArrowUp: -1 }[event.key];
  if (way === "on" && moves.includes(event.target)) inTurn(() => (event.target.isConnected ? play(event.target.dataset.move) : step(way)));
  else if (way) inTurn(() => step(way));
  else if (rows) moves[Math.max(0, Math.min(moves.indexOf(event.target) + rows, moves.length - 1))].focus();
  else if (event.key.toLowerCase() === "f") inTurn(() => show(one("#flip").href, { push: true, keeps: true }));
  else return;
  event.preventDefault();
});

async function askTheEngine(explorer) {
  await new Promise((resume) => setTimeout(resume, ENGINE_PAUSE));
  const answer = explorer.isConnected && (await fetch(explorer.dataset.engine).catch(() => null));
  if (!answer || answer.status === 204) return;
  if (!answer.ok) return (explorer.querySelector("#engine-note").textContent = await answer.text());
  const values = await answer.json();
  for (const cell of explorer.querySelectorAll("[data-engine-of]")) cell.textContent = values[cell.dataset.engineOf] ?? "";
}

// After a choice by the pointer, the arrow keys are the board's again.
let usesPointer = false;
document.addEventListener("pointerdown", () => (usesPointer = true));
document.addEventListener("keydown", () => (usesPointer = false));
document.addEventListener("change", ({ target }) => usesPointer && one(".explorer") && target.matches("select, [type=checkbox]") && target.blur());

let choseByKeys = false;
document.addEventListener("focusin", ({ target }) => (choseByKeys = target.matches(".explorer .move:focus-visible")));

function setUp() {
  const playable = one(".playable");
  if (!playable || playable.querySelector("svg")) return;
  [position, picked] = [JSON.parse(playable.querySelector("script").textContent), null];
  drawBoard(playable.querySelector(".board"), position.fen, position.last, position);
  document.getElementById("spoken").textContent = one("#verdict, #reached").textContent;
  const explorer = one(".explorer");
  if (!explorer) return;
  const line = explorer.dataset.line;
  const address = new URL(playable.dataset.address, location);
  for (const name of ["line", "flipped"]) address.searchParams.delete(name);
  if (address.href !== games || (line && !`${furthest} `.startsWith(`${line} `))) furthest = line;
  games = address.href;
  const left = one(`.move[data-move="${movesOf(furthest)[movesOf(line).length]}"]`);
  if (choseByKeys) (left ?? one(".explorer .move") ?? one("#back")).focus({ preventScroll: true });
  if (explorer.dataset.engine) askTheEngine(explorer);
}

document.addEventListener("contentchanged", setUp);
setUp();
