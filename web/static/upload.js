// Sends an archive as the body of a request, which the site streams, and shows its progress.

const form = document.getElementById("archive");
const [progress, alert, button] = ["progress", "[role=alert]", "button"].map((s) => form.querySelector(s));

function showBusy(isBusy, message = "") {
  progress.hidden = !isBusy;
  button.disabled = isBusy;
  alert.hidden = !message;
  alert.textContent = message;
}

form.addEventListener("submit", (event) => {
  event.preventDefault();
  const [file] = form.elements.file.files;
  const query = new URLSearchParams({ phase: form.elements.phase.value, filename: file.name });
  // Unlike fetch, this reports how much has been sent.
  const request = new XMLHttpRequest();
  request.open("POST", `${form.action}?${query}`);
  request.responseType = "json";
  request.setRequestHeader("Content-Type", "application/zip");
  request.setRequestHeader("X-CSRFToken", form.elements.csrf_token.value);
  request.upload.onprogress = ({ loaded, total }) => Object.assign(progress, { max: total, value: loaded });
  request.onloadend = () => {
    if (request.status === 201) location.assign(request.getResponseHeader("Location"));
    else showBusy(false, request.response?.message ?? "The upload broke off. Reload the page and try again.");
  };
  showBusy(true);
  request.send(file);
});
