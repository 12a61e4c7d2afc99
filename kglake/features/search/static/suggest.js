// Suggests how to finish what is typed in a search box, as a combobox.
"use strict";

for (const box of document.querySelectorAll("[data-suggest]")) {
  const list = Object.assign(document.createElement("ul"), { id: "suggestions", className: "suggestions", role: "listbox" });
  let chosen = -1;
  let timer;

  const show = (found) => {
    list.replaceChildren(...found.map(({ text, count }, at) => {
      const item = Object.assign(document.createElement("li"), { id: `suggestion-${at}`, role: "option" });
      item.append(text, Object.assign(document.createElement("small"), { textContent: count.toLocaleString() }));
      return item;
    }));
    list.hidden = !found.length;
    box.ariaExpanded = found.length > 0;
    choose(-1);
  };
  const choose = (at) => {
    chosen = at;
    [...list.children].forEach((item, other) => (item.ariaSelected = other === at));
    box.setAttribute("aria-activedescendant", list.children[at]?.id ?? "");
    if (at >= 0) box.value = list.children[at].firstChild.textContent;
  };

  Object.assign(box, { role: "combobox", ariaAutoComplete: "list" });
  box.setAttribute("aria-controls", list.id);
  box.after(list);
  show([]);

  box.addEventListener("input", () => {
    clearTimeout(timer);
    timer = setTimeout(async () => {
      const asked = box.value;
      const answer = await fetch(`/search/suggestions?${new URLSearchParams({ q: asked })}`).catch(() => null);
      const found = answer?.ok ? await answer.json() : [];
      if (box.value === asked && document.activeElement === box) show(found);
    }, 120);
  });
  box.addEventListener("keydown", (event) => {
    const size = list.children.length;
    if (!size || !["ArrowDown", "ArrowUp", "Escape"].includes(event.key)) return;
    event.preventDefault();
    if (event.key === "Escape") show([]);
    else choose(event.key === "ArrowDown" ? (chosen + 1) % size : (Math.max(chosen, 0) + size - 1) % size);
  });
  box.addEventListener("blur", () => show([]));
  list.addEventListener("mousedown", (event) => {
    event.preventDefault();
    choose([...list.children].indexOf(event.target.closest("li")));
    box.form.requestSubmit();
  });
}
