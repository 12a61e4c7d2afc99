// Rehearses an upload before any content is sent, shows its progress, and keeps the chosen files after a refusal.
"use strict";

{
  const form = document.querySelector("form.upload");
  const [submit, bar, words, cancel] = ["button.primary", "progress", "[data-progress]", "[data-cancel]"].map((it) => form.querySelector(it));
  const say = (tag, className, textContent) => Object.assign(document.createElement(tag), { className, textContent });

  const post = (body, onProgress) => new Promise((resolve, reject) => {
    const request = new XMLHttpRequest();
    request.open("POST", form.getAttribute("action"));
    request.setRequestHeader("Accept", "application/json");
    request.responseType = "json";
    request.upload.onprogress = onProgress;
    request.onload = () => request.status === 200
      ? resolve(request.response)
      : reject(request.response ?? { detail: `The server answered with the status ${request.status}.` });
    request.onerror = () => reject({ detail: "The connection was lost. Look under Files to see whether the upload arrived, and retry if not." });
    request.onabort = () => reject({ detail: "The upload was cancelled." });
    cancel.onclick = () => request.abort();
    request.send(body);
  });

  const showProgress = ({ loaded, total }) => {
    const isSent = loaded >= total;
    // Once it is all sent, the server goes on whether or not we listen.
    cancel.hidden = isSent;
    if (isSent) bar.removeAttribute("value");
    else bar.value = loaded / total;
    words.textContent = isSent ? "Storing, and reading its fields…" : `${Math.floor((100 * loaded) / total)}% sent`;
  };

  const fieldOf = (name) => [
    ...[...form.querySelectorAll('[name="key"]')].filter((it) => `property:${it.value.trim()}` === name).map((it) => it.nextElementSibling),
    ...[...form.querySelectorAll("[name]")].filter((it) => it.name === name),
  ][0];

  const showRefusal = ({ code, detail, fields = {} }) => {
    const notice = say("p", "notice error", detail);
    notice.setAttribute("role", "alert");
    notice.tabIndex = -1;
    if (code === "sign-in") {
      // Only this page can hold the chosen files, so the sign-in takes another tab.
      const link = Object.assign(say("a", "", "Sign in again in a new tab"), { href: "/sign-in?next=/files", target: "_blank" });
      notice.replaceChildren("Your sign-in has ended, so nothing was stored. ", link, ", then come back and press Upload.");
    }
    submit.parentElement.before(notice);
    for (const [name, message] of Object.entries(fields)) {
      const field = fieldOf(name);
      field?.setAttribute("aria-invalid", "true");
      field?.after(say("small", "error", message));
      field?.closest("details")?.setAttribute("open", "");
    }
    (form.querySelector("[aria-invalid]") ?? notice).focus();
  };

  form.addEventListener("submit", async (event) => {
    event.preventDefault();
    for (const old of form.querySelectorAll(".error")) old.remove();
    for (const field of form.querySelectorAll("[aria-invalid]")) field.removeAttribute("aria-invalid");
    const [rehearsal, whole] = [new FormData(form), new FormData(form)];
    rehearsal.set("sizes", JSON.stringify(Object.fromEntries(whole.getAll("files").map((file) => [file.name, file.size]))));
    rehearsal.delete("files");
    submit.disabled = true;
    bar.hidden = false;
    bar.value = 0;
    words.textContent = "Checking…";
    try {
      await post(rehearsal, null);
      cancel.hidden = false;
      location.assign((await post(whole, showProgress)).next);
    } catch (refusal) {
      showRefusal(refusal);
    }
    submit.disabled = false;
    bar.hidden = cancel.hidden = true;
    words.textContent = "";
  });
}
