// Numbers the editor's lines and goes to an error; filters the lists of the references.
"use strict";

for (const editor of document.querySelectorAll(".editor")) {
  const [gutter, area] = editor.children;
  let wrong = Number(editor.dataset.line);
  const renumber = () => {
    gutter.replaceChildren(...area.value.split("\n").map((_, at) => {
      const number = Object.assign(document.createElement("div"), { textContent: at + 1 });
      number.classList.toggle("wrong", at + 1 === wrong);
      return number;
    }));
    gutter.scrollTop = area.scrollTop;
  };
  renumber();
  if (wrong) {
    const before = area.value.split("\n").slice(0, wrong - 1).reduce((sum, line) => sum + line.length + 1, 0);
    area.selectionStart = area.selectionEnd = before + Number(editor.dataset.column) - 1;
    area.focus();
  }
  area.addEventListener("input", () => {
    wrong = 0;
    renumber();
  });
  area.addEventListener("scroll", () => (gutter.scrollTop = area.scrollTop));
  area.addEventListener("keydown", (event) => {
    if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) area.form.requestSubmit();
  });
}

for (const box of document.querySelectorAll("[data-filter]")) {
  box.hidden = false;
  box.addEventListener("input", () => {
    for (const item of document.querySelectorAll("[data-item]")) {
      item.hidden = !item.textContent.toLowerCase().includes(box.value.toLowerCase());
    }
    for (const group of document.querySelectorAll("[data-group]")) {
      group.hidden = !group.querySelector("[data-item]:not([hidden])");
    }
  });
}
