// Holds back the first form that is sent, until the person has said who they are.
"use strict";

{
  const usualActor = document.currentScript.dataset.actor;
  const ANSWERED = new BroadcastChannel("kglake-editor"); // so that a tab which is already open does not ask again

  const ask = (event) => {
    const [held, button] = [event.target, event.submitter];
    if (!held.querySelector('input[name="form_token"]')) return;
    event.preventDefault();
    event.stopImmediatePropagation();

    const dialog = document.body.appendChild(document.createElement("dialog"));
    dialog.className = "card question";
    dialog.setAttribute("aria-label", "Who is editing?");
    dialog.innerHTML = `<form class="stack">
      <h2>Who is editing?</h2>
      <p class="muted">History records your changes under this name. This browser will remember it.</p>
      <label class="field"><span>Your name</span><input name="name" required maxlength="200" autocomplete="name"></label>
      <small class="error" role="alert"></small>
      <div class="row"><button class="primary">Continue</button><button type="button">Cancel</button></div>
    </form>`;
    const [form, name, error, cancel] = ["form", "input", ".error", "[type=button]"].map((it) => dialog.querySelector(it));
    cancel.addEventListener("click", () => dialog.close());
    dialog.addEventListener("close", () => dialog.remove());
    form.addEventListener("submit", async (answer) => {
      answer.preventDefault();
      const body = new URLSearchParams({ name: name.value, form_token: new FormData(held).get("form_token") });
      const reply = await fetch("/editor", { method: "POST", body, headers: { Accept: "application/json" } })
        .then((response) => (response.ok ? response.json() : Promise.reject()))
        .catch(() => ({ error: "The name could not be saved. Try again." }));
      error.textContent = reply.error ?? "";
      if (reply.error || !dialog.open) return;
      stopAsking();
      ANSWERED.postMessage(true);
      dialog.close();
      held.requestSubmit(button);
    });
    name.value = usualActor;
    dialog.showModal();
    name.select();
  };
  const stopAsking = () => removeEventListener("submit", ask, true);

  addEventListener("submit", ask, true);
  ANSWERED.addEventListener("message", stopAsking);
}
