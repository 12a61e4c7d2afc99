// Puts the values of a form that an ended sign-in interrupted back into the page's own form. See kept_forms.py.
"use strict";

addEventListener("DOMContentLoaded", () => {
  const copy = document.querySelector("[data-kept-form] form");
  if (!copy) return;
  const sent = new URLSearchParams([...copy.querySelectorAll("[data-kept]")].map((it) => [it.name, it.value]));
  const controls = (form) => [...form.querySelectorAll("[name]")].filter((it) => !it.name.startsWith("form_"));
  const path = (form) => form.getAttribute("action").split("?")[0];

  // Hidden fields say which form it is and what it is about. `was` says what the page showed, which may have changed.
  const isTheOne = (form) => form !== copy && path(form) === path(copy)
    && controls(form).every((it) => it.type !== "hidden" || it.name === "was" || sent.getAll(it.name).includes(it.value))
    && [...sent].every(([name, value]) => !value || controls(form).some((it) => it.name === name && (it.type !== "submit" || it.value === value)));
  const form = [...document.querySelectorAll('main form[method="post"]')].find(isTheOne);
  if (!form) return;

  const rows = form.querySelectorAll('[name="key"]').length;
  for (let row = rows; row < sent.getAll("key").length; row++) form.querySelector("[data-add-pair]")?.click();
  let isWhole = true;
  let first;
  for (const [name, group] of Map.groupBy(controls(form), (it) => it.name)) {
    const values = sent.getAll(name);
    group.forEach((control, at) => {
      if (["checkbox", "radio"].includes(control.type)) control.checked = values.includes(control.value);
      else if (!["submit", "file"].includes(control.type) && at < values.length) {
        const [before, wanted] = [control.value, values[at].replaceAll("\r\n", "\n")];
        control.value = wanted;
        isWhole &&= control.value === wanted;
        if (before === wanted || control.type === "hidden") return;
        control.dispatchEvent(new Event("input", { bubbles: true }));
        control.closest("details")?.setAttribute("open", "");
        first ??= control;
      }
    });
    isWhole &&= values.slice(group.length).every((it) => !it);
  }
  // The page scrolls to the form, so the notice goes with it.
  if (isWhole && first && !form.matches(".row, .inline")) form.prepend(copy.previousElementSibling);
  if (isWhole) copy.remove();
  form.closest("details")?.setAttribute("open", "");
  (first ?? form.querySelector("button:not([hidden])"))?.focus();
});
