// Saves a chart as SVG or PNG, and a whole table as CSV, as --figures would write them.

const NOT_XML = /[\x00-\x08\x0b-\x1f\x7f-\x9f\ufffe\uffff\p{Surrogate}]/gu;

// Drawn afresh, at full width and under its title. Off the page, dark mode does not reach it.
async function picture(figure, format) {
  const printable = (_, value) => (typeof value === "string" ? value.replace(NOT_XML, "\ufffd") : value);
  const [spec, frame] = [...figure.querySelectorAll(":scope > script")].map((script) => JSON.parse(script.textContent, printable));
  const config = JSON.parse(document.getElementById("chart-config").textContent);
  const { view } = await vegaEmbed(document.createElement("div"), { ...spec, ...frame, config }, { actions: false, renderer: "svg" });
  try {
    if (format === "svg") return new Blob([await view.toSVG()], { type: "image/svg+xml" });
    const canvas = await view.toCanvas(2);
    return await new Promise((done) => canvas.toBlob(done));
  } finally {
    view.finalize();
  }
}

// `packed_csv` of page.py made it.
function unpacked(text) {
  const bytes = Uint8Array.from(atob(text), (letter) => letter.charCodeAt(0));
  const stream = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("deflate"));
  return new Response(stream, { headers: { "Content-Type": "text/csv" } }).blob();
}

export function download(content, name) {
  const link = Object.assign(document.createElement("a"), { href: URL.createObjectURL(content), download: name });
  link.click();
  setTimeout(() => URL.revokeObjectURL(link.href), 60_000);
}

document.addEventListener("click", async ({ target }) => {
  const button = target.closest("button[data-file]");
  if (!button) return;
  const { file, packed } = button.dataset;
  try {
    const content = await (packed ? unpacked(packed) : picture(button.closest("figure"), file.split(".").at(-1)));
    download(content, file);
  } catch (error) {
    button.textContent = "Could not be saved";
    console.error(error);
  }
});
