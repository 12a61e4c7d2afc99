// The editor of a table's fields: narrows the list by name, and asks before unsaved text is left behind.
"use strict";

const editor = document.querySelector(".field-editor");
if (editor) {
  const finder = editor.querySelector('input[type="search"]');
  finder.hidden = false;
  finder.addEventListener("keydown", (event) => event.key === "Enter" && event.preventDefault());
  finder.addEventListener("input", () => {
    const wanted = finder.value.trim().toLowerCase();
    for (const row of editor.querySelectorAll("li")) {
      row.hidden = !row.querySelector("strong").textContent.toLowerCase().includes(wanted);
    }
  });

  let isSent = false;
  editor.addEventListener("submit", () => (isSent = true));
  addEventListener("beforeunload", (event) => {
    const inputs = [...editor.querySelectorAll("li :is(input, textarea)")];
    const isUnsaved = document.querySelector(".notice.error") || inputs.some((it) => it.value !== it.defaultValue);
    if (isUnsaved && !isSent) event.preventDefault();
  });
}
