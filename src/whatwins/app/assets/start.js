// The start page: the browser's time zone, and a file that is dropped or chosen.

const timezone = Intl.DateTimeFormat().resolvedOptions().timeZone;
const token = new URLSearchParams(location.search).get("token");
const drop = document.getElementById("drop");
const [chooser, bar, error] = ["input", "progress", ".error"].map((part) => drop.querySelector(part));

document.querySelector("[name=timezone]").value = timezone;
for (const link of document.querySelectorAll(".earlier a")) link.search += `&${new URLSearchParams({ timezone })}`;

function refuse(sentence) {
  Object.assign(error, { textContent: sentence, hidden: false });
  bar.hidden = true;
}

async function upload(files) {
  if (!files.length) return;
  if (files.length > 1) return refuse("Give one file at a time. To study several together, pack them into one zip file.");
  if (files[0].size > drop.dataset.mostMegabytes * 1e6) return refuse(drop.dataset.tooLarge);
  [error.hidden, bar.hidden] = [true, false];
  try {
    const answer = await fetch(`/files?${new URLSearchParams({ name: files[0].name, token })}`, { method: "POST", body: files[0] });
    const text = await answer.text();
    if (!answer.ok) return refuse(text);
    bar.hidden = true;
    location.assign(`/open?${new URLSearchParams({ source: text, timezone, token })}`);
  } catch {
    refuse(`${files[0].name} could not be sent. It must be a file and not a folder, and whatwins must still be running.`);
  }
}

chooser.addEventListener("change", () => upload([...chooser.files]).then(() => (chooser.value = "")));
document.addEventListener("dragover", (event) => {
  event.preventDefault();
  drop.classList.add("awaits");
});
document.addEventListener("dragleave", () => drop.classList.remove("awaits"));
document.addEventListener("drop", (event) => {
  event.preventDefault();
  drop.classList.remove("awaits");
  upload([...event.dataTransfer.files]);
});
