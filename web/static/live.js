// Keeps #live up to date for as long as the server marks it data-changing.

const PAUSE_MS = 1500;
const region = document.getElementById("live");

async function fetchRegion() {
  const response = await fetch(region.dataset.source);
  const page = new DOMParser().parseFromString(await response.text(), "text/html");
  return page.getElementById("live");
}

function show(fresh) {
  region.toggleAttribute("data-changing", "changing" in fresh.dataset);
  Object.assign(region.dataset, fresh.dataset);
  // Replacing equal content would lose a selection, and make a screen reader repeat it.
  if (region.innerHTML !== fresh.innerHTML) region.replaceChildren(...fresh.childNodes);
}

while (region && "changing" in region.dataset) {
  await new Promise((resolve) => setTimeout(resolve, PAUSE_MS));
  if (document.hidden) continue;
  // The site may be restarting, so a failed request is simply tried again.
  const fresh = await fetchRegion().catch(() => null);
  if (fresh) show(fresh);
}
