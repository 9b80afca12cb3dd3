// Sorts any table of the class "sorts" by the heading that is pressed: up, down, and back to its own order.
// A cell sorts by its text, or by its `data-sort` if it has one.

const NUMBER = String.raw`[-+]?(?:\d[\d,]*\.?\d*(?:e[-+]?\d+)?|inf)`;
const AMOUNT = new RegExp(`^[<>]? ?(${NUMBER})%?(?: to (${NUMBER})%?| or (more|less))?$`);
const DATE = /^(?:(\d\d?) )?([A-Z][a-z]{2}) (\d{4})$/; // dates with the year first sort well as text
const MONTHS = "Jan Feb Mar Apr May Jun Jul Aug Sep Oct Nov Dec".split(" ");
const words = new Intl.Collator("en", { numeric: true, sensitivity: "base" });

const ownOrder = new WeakMap(); // each row's place before any sorting

// Numbers to compare in turn, or null for words. An interval goes by its lower end, and then its upper.
function numbersOf(text) {
  const value = (written) => Number(written.replaceAll(",", "").replace("inf", "Infinity"));
  const [, first, second, open] = text.replaceAll("−", "-").match(AMOUNT) ?? [];
  if (open) return open === "more" ? [value(first), Infinity] : [-Infinity, value(first)];
  if (first) return [value(first), value(second ?? first)];
  const [, day = 1, month, year] = text.match(DATE) ?? [];
  return MONTHS.includes(month) ? [Date.UTC(year, MONTHS.indexOf(month), day), 0] : null;
}

function sort(table) {
  const heading = table.tHead.querySelector("[aria-sort]");
  const sign = heading?.ariaSort === "descending" ? -1 : 1;
  for (const body of table.tBodies) {
    const entries = [...body.rows].map((row, place) => {
      if (!ownOrder.has(row)) ownOrder.set(row, place);
      const cell = heading && row.cells[heading.cellIndex];
      const text = (cell?.dataset.sort ?? cell?.textContent ?? "").trim();
      const numbers = numbersOf(text);
      // Whichever the direction, numbers come before words, and empty cells last.
      return { row, text, numbers, kind: numbers ? 0 : text ? 1 : 2 };
    });
    const compare = (a, b) => (a.numbers ? a.numbers[0] - b.numbers[0] || a.numbers[1] - b.numbers[1] : words.compare(a.text, b.text));
    entries.sort((a, b) => a.kind - b.kind || sign * compare(a, b) || ownOrder.get(a.row) - ownOrder.get(b.row));
    const focused = body.contains(document.activeElement) && document.activeElement;
    body.append(...entries.map(({ row }) => row));
    if (focused) focused.focus({ preventScroll: true });
  }
}

document.addEventListener("click", ({ target }) => {
  const heading = target.closest("table.sorts > thead th");
  if (!heading) return;
  const table = heading.closest("table");
  // Of numbers, the largest are most often wanted.
  const turns = heading.matches(".number") ? ["descending", "ascending"] : ["ascending", "descending"];
  const next = turns[turns.indexOf(heading.ariaSort) + 1] ?? null;
  for (const other of table.tHead.querySelectorAll("th")) other.ariaSort = other === heading ? next : null;
  sort(table);
  table.closest(".scrolls")?.scrollTo({ top: 0 });
});

function setUp() {
  // A button lets the keyboard reach a heading.
  for (const heading of document.querySelectorAll("table.sorts > thead th:not(:empty, :has(button))")) {
    const button = Object.assign(document.createElement("button"), { type: "button" });
    button.append(...heading.childNodes);
    heading.append(button);
  }
  // New rows take the order that their table has.
  for (const table of document.querySelectorAll("table.sorts:has([aria-sort])")) {
    if ([...table.querySelectorAll("tbody > tr")].some((row) => !ownOrder.has(row))) sort(table);
  }
}

document.addEventListener("contentchanged", setUp);
setUp();
