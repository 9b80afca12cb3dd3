// Draws boards, and lets the reader walk the opening tree and step through games.
// Text is only ever set as text.

const GLYPHS = { k: "♚", q: "♛", r: "♜", b: "♝", n: "♞", p: "♟\uFE0E" };
const MOVES_SHOWN = 4; // under a board that steps

function shape(tag, attributes, text = "") {
  const made = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
  made.textContent = text;
  return made;
}

// The middle of a square, such as "e4", on a board whose squares are 40 wide.
function middleOf(square, asBlack) {
  const [file, rank] = ["abcdefgh".indexOf(square[0]), square[1] - 1];
  return asBlack ? [300 - 40 * file, 20 + 40 * rank] : [20 + 40 * file, 300 - 40 * rank];
}

function squaresOf(move) {
  return move?.match(/[a-h][1-8]/g) ?? [];
}

// A drop has one square, and gets a ring.
function arrow(move, kind, asBlack) {
  const [[x1, y1], [x2, y2] = []] = squaresOf(move).map((square) => middleOf(square, asBlack));
  const made = shape("g", { class: `arrow ${kind}`, "data-move": move });
  if (x2 === undefined) {
    made.append(shape("circle", { cx: x1, cy: y1, r: 17 }), shape("text", { x: x1, y: y1 + 8 }, GLYPHS[move[0].toLowerCase()]));
    return made;
  }
  const tip = Math.hypot(x2 - x1, y2 - y1) - 4;
  made.setAttribute("transform", `translate(${x1} ${y1}) rotate(${(Math.atan2(y2 - y1, x2 - x1) * 180) / Math.PI})`);
  made.append(shape("line", { x1: 10, x2: tip - 15 }), shape("polygon", { points: `${tip},0 ${tip - 16},-10 ${tip - 16},10` }));
  return made;
}

// What a variant's position has besides its squares.
function extrasOf(fen) {
  const pocket = fen.match(/\[(\w+)\]/)?.[1];
  const checks = fen.match(/\+(\d)\+(\d)$/);
  const held = (pieces) => (pocket.match(pieces) ?? []).map((piece) => GLYPHS[piece.toLowerCase()]).join("") || "nothing";
  if (pocket) return [element("p", `In hand: White ${held(/[A-Z]/g)}, Black ${held(/[a-z]/g)}`, "note")];
  return checks ? [element("p", `Checks given: White ${checks[1]}, Black ${checks[2]}`, "note")] : [];
}

export function drawBoard(holder, fen, lastMove, { asBlack = false, played, better } = {}) {
  holder.dataset.fen = fen ?? "";
  if (!fen) return holder.replaceChildren();
  const board = shape("svg", { viewBox: "0 0 320 320", role: "img", "aria-label": fen });
  const ranks = fen.split(/[ []/)[0].replaceAll("~", "").split("/").slice(0, 8);
  ranks.forEach((rank, row) => {
    [...rank.replace(/\d/g, (empty) => ".".repeat(empty))].forEach((piece, file) => {
      const square = "abcdefgh"[file] + (8 - row);
      const shades = squaresOf(lastMove).includes(square) ? ["#f5dd8c", "#dcb957"] : ["#e4ebf0", "#8fabbd"];
      const [x, y] = middleOf(square, asBlack).map((middle) => middle - 20);
      board.append(shape("rect", { x, y, width: 40, height: 40, fill: shades[(row + file) % 2], "data-square": square }));
      if (x === 0) board.append(shape("text", { x: 1, y: y + 9, class: "coordinate" }, square[1]));
      if (y === 280) board.append(shape("text", { x: x + 34, y: 318, class: "coordinate" }, square[0]));
      if (piece === ".") return;
      const white = piece < "a";
      const look = { fill: white ? "white" : "#111", stroke: "#111", "stroke-width": white ? 2 : 0 };
      const place = { x: x + 20, y: y + 33, "font-size": 36, "text-anchor": "middle", "paint-order": "stroke" };
      board.append(shape("text", { ...place, ...look }, GLYPHS[piece.toLowerCase()]));
    });
  });
  if (better) board.append(arrow(better, "good", asBlack));
  if (played) board.append(arrow(played, "bad", asBlack)); // on top, since the other shows between its dashes
  holder.replaceChildren(board, ...extrasOf(fen));
}

export function element(tag, textContent, className = "") {
  return Object.assign(document.createElement(tag), { textContent, className });
}

const TREE_CELLS = {
  games: (node) => (node.move_games ?? node.games).toLocaleString("en"),
  draws: (node) => node.move_draws.toLocaleString("en"),
  elo: (node) => node.elo || (node.interval.endsWith("more") ? "White won all" : "Black won all"),
  interval: (node) => node.interval,
  engine: (node) => node.engine,
  player: (node) => node.player_moves?.toLocaleString("en") ?? "",
  minimax: (node) => node.minimax,
};

function walkTree(figure) {
  const nodes = JSON.parse(figure.querySelector("script").textContent);
  const children = new Map(nodes.map((node) => [node.line, []]));
  const start = nodes.reduce((shortest, node) => (node.line.length < shortest.line.length ? node : shortest));
  for (const node of nodes.filter((node) => node !== start)) {
    children.get(node.line.split(" ").slice(0, -1).join(" "))?.push(node);
  }
  // A position that several orders of moves reach keeps its continuations under one of them.
  const movesFrom = (node) => children.get(node.transposes_to ?? node.line) ?? [];
  const columns = [...figure.querySelectorAll("[data-shows]")].map((heading) => TREE_CELLS[heading.dataset.shows]);

  function button(path, label) {
    const made = element("button", label);
    made.addEventListener("click", () => {
      show(path);
      document.dispatchEvent(new Event("contentchanged")); // so that the new moves are sorted as the last were
      // This button is gone, so the keyboard goes on from the first move, or where there is none from the line.
      (figure.querySelector("tbody button") ?? figure.querySelector("nav button:last-child")).focus({ preventScroll: true });
      figure.querySelector(".scrolls").scrollTo({ top: 0 });
      // A shorter list of moves would otherwise leave the reader below the board.
      if (figure.getBoundingClientRect().top < 0) figure.querySelector(".beside").scrollIntoView();
    });
    return made;
  }

  function addMove(row, path) {
    const node = path.at(-1);
    const first = row.insertCell();
    first.dataset.sort = node.san;
    first.append(button(path, `${node.san}${node.best ? " ★" : ""}${movesFrom(node).length ? " ›" : ""}`));
    const others = node.games - (node.move_games ?? node.games);
    const notes = [node.named, node.opening !== path.at(-2).opening && node.opening, others > 0 && `+${others.toLocaleString("en")} by other orders`];
    if (notes.some(Boolean)) first.append(element("span", notes.filter(Boolean).join("; "), "note"));
    row.append(...columns.map((text) => element("td", text(node), "number")));
  }

  function show(path) {
    const position = path.at(-1);
    figure.querySelector("nav").replaceChildren(...path.map((node, ply) => button(path.slice(0, ply + 1), ply ? node.san : "Start")));
    figure.querySelector(".opening").textContent = path.findLast((node) => node.opening)?.opening ?? "";
    drawBoard(figure.querySelector(".board"), position.fen, position.move);
    const moves = figure.querySelector("tbody");
    moves.replaceChildren();
    for (const node of movesFrom(position)) addMove(moves.insertRow(), [...path, node]);
    figure.querySelector("table").hidden = moves.rows.length === 0;
    for (const end of figure.querySelectorAll(".end")) {
      end.hidden = moves.rows.length > 0 || end.dataset.reason !== (position.ends ?? "");
    }
  }

  show([start]);
}

// A `Board` of boards.py.
function stepThrough(figure) {
  const { frames, at, as_black: asBlack, played, better } = JSON.parse(figure.querySelector("script").textContent);
  const last = frames.length - 1;
  let shown;
  const goal = (step) => Math.max(0, Math.min({ start: 0, back: shown - 1, turn: at, on: shown + 1, end: last }[step], last));

  function show(frame) {
    shown = frame;
    drawBoard(figure.querySelector(".board"), frames[shown].fen, frames[shown].move, { asBlack, ...(shown === at && { played, better }) });
    const first = Math.max(1, Math.min(shown - MOVES_SHOWN + 2, last - MOVES_SHOWN + 1));
    const words = frames.slice(first, first + MOVES_SHOWN).flatMap(({ san }, later) => {
      const text = later ? san.replace(/^\d+\.\.\. /, "") : san;
      return [first + later === shown ? element("mark", text) : text, " "];
    });
    figure.querySelector(".line")?.replaceChildren(...words);
    for (const button of figure.querySelectorAll("button")) button.ariaDisabled = goal(button.dataset.step) === shown;
  }

  figure.querySelector(".steps")?.addEventListener("click", ({ target }) => target.dataset.step && show(goal(target.dataset.step)));
  figure.querySelector(".steps")?.addEventListener("keydown", ({ key }) => {
    const step = { ArrowLeft: "back", ArrowRight: "on" }[key];
    if (step) show(goal(step));
  });
  show(at);
}

const started = new WeakSet();

function setUp() {
  for (const figure of document.querySelectorAll(".tree:has(> script), .played:has(> script)")) {
    // A player may have hundreds of openings, so a board is drawn only once it is unfolded.
    if (started.has(figure) || figure.closest("details:not([open])")) continue;
    started.add(figure);
    if (figure.matches(".tree")) walkTree(figure);
    else stepThrough(figure);
  }
}

document.addEventListener("toggle", setUp, true);
document.addEventListener("contentchanged", setUp);
setUp();
