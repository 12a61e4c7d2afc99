// What every page does. Pages work without it.
"use strict";

for (const time of document.querySelectorAll("time[datetime]")) {
  time.title = time.textContent;
  time.textContent = new Date(time.dateTime).toLocaleString(undefined, { dateStyle: "medium", timeStyle: "short" });
}

// A wide table scrolls by itself, and a keyboard must be able to reach it for that.
for (const wide of document.querySelectorAll(".scroll, pre")) {
  if (wide.scrollWidth > wide.clientWidth) wide.tabIndex = 0;
}

// An open heading of the menu closes on Escape, and when the pointer or the keyboard goes elsewhere.
for (const kind of ["pointerdown", "focusin", "keydown"]) {
  document.addEventListener(kind, (event) => {
    const heading = document.querySelector('details[name="menu"][open]');
    if (heading && (event.key === "Escape" || !heading.contains(event.target))) {
      heading.open = false;
      if (event.key === "Escape") heading.querySelector("summary").focus();
    }
  });
}

document.addEventListener("submit", (event) => {
  const question = event.target.dataset.confirm;
  if (question && !confirm(question)) event.preventDefault();
});

document.addEventListener("click", async (event) => {
  const button = event.target.closest("[data-copy]");
  if (button && navigator.clipboard) {
    await navigator.clipboard.writeText(document.getElementById(button.dataset.copy).textContent);
    button.textContent = "Copied";
  }
});

document.addEventListener("keydown", (event) => {
  const box = document.querySelector('input[type="search"][name="q"]');
  if (event.key === "/" && box && !event.target.closest("input, textarea, select")) {
    event.preventDefault();
    box.focus();
  }
});
