// Draws each chart from the specification that follows it, at the width that it has, once it is unfolded.

const CONFIG = JSON.parse(document.getElementById("chart-config").textContent);
const LETTER = 6.4; // pixels, at the size of the charts' labels
const LEAD_HEIGHT = 150;

const drawn = new Map(); // how each chart was last drawn

function wrapped(text, letters) {
  const lines = [];
  for (const word of text.split(" ")) {
    if (lines.length && lines.at(-1).length + word.length < letters) lines.push(`${lines.pop()} ${word}`);
    else lines.push(word);
  }
  return lines;
}

function encodings(spec) {
  return [spec.encoding ?? {}, ...(spec.layer ?? []).flatMap(encodings)];
}

function hasRows(spec) {
  return encodings(spec).some(({ y }) => y?.type === "nominal");
}

// Text keeps its size on a narrow screen, so titles wrap and legends take more rows.
function fitted(spec, width, leads) {
  const channels = encodings(spec);
  const room = width - (hasRows(spec) ? 110 : 40); // beside the labels of the y axis
  const names = channels.flatMap(({ color }) => color?.scale?.domain ?? []);
  const longest = Math.max(1, ...names.map((name) => String(name).length));
  const hasValues = channels.some(({ text }) => text); // written at the end of each row
  for (const { x, y } of channels) {
    if (x?.title) x.title = wrapped(x.title, room / LETTER);
    if (y?.title) y.title = wrapped(y.title, (width - 20) / LETTER);
    if (y?.axis?.labelLimit) y.axis.labelLimit = Math.min(y.axis.labelLimit, width - (hasValues ? 70 : 20));
  }
  const legend = { ...CONFIG.legend, labelLimit: room - 20, columns: Math.max(1, Math.floor(room / (longest * LETTER + 30))) };
  const height = leads && !hasRows(spec) ? Math.min(spec.height, LEAD_HEIGHT) : spec.height;
  return { ...spec, width, height, autosize: { type: "fit-x", contains: "padding" }, config: { ...CONFIG, legend } };
}

async function draw(chart) {
  const width = chart.clientWidth;
  if (chart.closest("details:not([open])") || !width || drawn.get(chart)?.width === width) return;
  drawn.get(chart)?.view?.finalize();
  const spec = fitted(JSON.parse(chart.nextElementSibling.textContent), width, chart.closest(".lead"));
  spec.description = chart.ariaLabel; // which Vega makes the chart's name
  chart.classList.toggle("of-rows", hasRows(spec));
  try {
    const { view } = await vegaEmbed(chart, spec, { actions: false, tooltip: () => {}, renderer: "svg" });
    drawn.set(chart, { width, view });
  } catch (error) {
    drawn.set(chart, { width });
    chart.textContent = "This chart could not be drawn.";
    console.error(error);
  }
  await new Promise((resume) => setTimeout(resume)); // let the reader scroll meanwhile
}

let queue = Promise.resolve();

// The body has `data-drawn` whenever nothing is left to draw.
function drawAll() {
  delete document.body.dataset.drawn;
  const turn = (queue = queue.then(async () => {
    for (const [gone, { view }] of [...drawn].filter(([chart]) => !chart.isConnected)) {
      view?.finalize();
      drawn.delete(gone);
    }
    for (const chart of document.querySelectorAll(".chart")) await draw(chart);
    if (queue === turn) document.body.dataset.drawn = "";
  }));
}

// The choice goes into the specification, so that a saved picture has it too.
document.addEventListener("change", ({ target }) => {
  const chart = target.closest(".pick")?.nextElementSibling;
  if (!chart) return;
  const spec = JSON.parse(chart.nextElementSibling.textContent);
  spec.params[0].value = Number(target.value);
  chart.nextElementSibling.textContent = JSON.stringify(spec);
  drawn.set(chart, { ...drawn.get(chart), width: 0 });
  drawAll();
});
document.addEventListener("toggle", drawAll, true);
document.addEventListener("contentchanged", drawAll);
addEventListener("resize", drawAll);
drawAll();
