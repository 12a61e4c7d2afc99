// More rows of a key and a value. Without it, a form has two.
"use strict";

for (const button of document.querySelectorAll("[data-add-pair]")) {
  button.hidden = false;
  button.addEventListener("click", () => {
    const row = button.previousElementSibling.cloneNode(true);
    for (const note of row.querySelectorAll(".error, .theirs")) note.remove();
    for (const input of row.querySelectorAll("input")) {
      input.value = "";
      input.removeAttribute("aria-invalid");
    }
    button.before(row);
    row.querySelector("input").focus();
  });
}
