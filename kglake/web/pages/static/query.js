// Filters the lists of the references.
"use strict";

for (const box of document.querySelectorAll("[data-filter]")) {
  box.hidden = false;
  box.addEventListener("input", () => {
    for (const item of document.querySelectorAll("[data-item]")) {
      item.hidden = !item.textContent.toLowerCase().includes(box.value.toLowerCase());
    }
    for (const text of document.querySelectorAll("[data-introduction]")) text.hidden = box.value !== "";
    for (const group of document.querySelectorAll("[data-group]")) {
      group.hidden = !group.querySelector("[data-item]:not([hidden])");
    }
  });
}
