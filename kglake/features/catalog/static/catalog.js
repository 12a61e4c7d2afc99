// A resource's page: a small form takes the focus when it opens, and an edit keeps the reader's place.
"use strict";

document.addEventListener("click", (event) => {
  const details = event.target.closest(".adder > summary, .property > summary")?.parentElement;
  if (details && !details.open) {
    event.preventDefault();
    details.open = true;
    details.querySelector('input:not([type="hidden"]), select, textarea').focus();
  }
});

document.addEventListener("keydown", (event) => {
  const details = event.key === "Escape" && event.target.closest(".adder[open], .property[open]");
  if (details) {
    details.open = false;
    details.querySelector("summary").focus();
  }
});

document.addEventListener("submit", (event) => {
  if (event.target.elements.place) sessionStorage.place = event.target.elements.place.value;
});

const edited = [...document.querySelectorAll('input[name="place"]')].findLast((it) => it.value === sessionStorage.place);
sessionStorage.removeItem("place");
if (edited) {
  const details = edited.closest("details");
  details?.querySelector(details.open ? 'input:not([type="hidden"]), select, textarea' : "summary").focus();
}
