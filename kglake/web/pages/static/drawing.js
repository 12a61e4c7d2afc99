// Pans and zooms each drawing, by pointer and by keyboard.
"use strict";

for (const figure of document.querySelectorAll(".drawing")) {
  const svg = figure.querySelector("svg");
  const whole = { width: svg.width.baseVal.value, height: svg.height.baseVal.value };
  const boxes = [...svg.querySelectorAll(".box")];
  const view = { x: 0, y: 0, scale: 1 };
  const READABLE = 0.7, LEAST_HEIGHT = 220;

  // The server shortens texts by an estimate. One that is still too wide in this browser's font is narrowed.
  const wide = [...svg.querySelectorAll("[data-room]")].filter((it) => it.getComputedTextLength() > it.dataset.room);
  for (const text of wide) {
    text.setAttribute("textLength", text.dataset.room);
    text.setAttribute("lengthAdjust", "spacingAndGlyphs");
  }

  figure.classList.add("live");
  figure.querySelector(".zoom").hidden = false;

  const apply = () =>
    svg.setAttribute("viewBox", `${view.x} ${view.y} ${svg.clientWidth / view.scale} ${svg.clientHeight / view.scale}`);
  const centre = (x, y) => {
    view.x = x - svg.clientWidth / view.scale / 2;
    view.y = y - svg.clientHeight / view.scale / 2;
    apply();
  };
  // All of it shows. A tall drawing makes the page longer, and does not shrink for that.
  const fit = () => {
    if (!svg.clientWidth) return; // a window can have no width for a moment while it is resized
    view.scale = Math.min(1, svg.clientWidth / whole.width);
    svg.setAttribute("height", Math.max(LEAST_HEIGHT, Math.ceil(whole.height * view.scale)));
    centre(whole.width / 2, whole.height / 2);
    figure.classList.remove("moved");
  };
  const pan = (x, y) => {
    view.x += x / view.scale;
    view.y += y / view.scale;
    figure.classList.add("moved");
    apply();
  };
  const bringIn = (element) => {
    const [inner, outer] = [element.getBoundingClientRect(), svg.getBoundingClientRect()];
    const beyond = (start, end) => Math.min(inner[start] - outer[start] - 8, Math.max(0, inner[end] - outer[end] + 8));
    const [x, y] = [beyond("left", "right"), beyond("top", "bottom")];
    if (figure.matches(".moved") && (x || y)) pan(x, y);
    element.scrollIntoView({ block: "nearest" });
  };
  const middleOnScreen = () => {
    const { top, bottom } = svg.getBoundingClientRect();
    return (Math.max(top, 0) + Math.min(bottom, innerHeight)) / 2 - top;
  };
  const zoom = (factor, x = svg.clientWidth / 2, y = middleOnScreen()) => {
    const before = view.scale;
    view.scale = Math.min(3, Math.max(0.02, before * factor));
    pan(x * (view.scale / before - 1), y * (view.scale / before - 1));
  };

  fit();
  // After a click on a box's control, that box is what the reader wants to see.
  const asked = boxes.find((box) => box.dataset.key === figure.dataset.show);
  if (asked) {
    if (view.scale < READABLE / 2) zoom(READABLE / view.scale);
    bringIn(asked);
  }
  addEventListener("resize", () => (figure.matches(".moved") ? apply() : fit()));

  for (const button of figure.querySelectorAll("[data-zoom]")) {
    button.addEventListener("click", () => (button.dataset.zoom === "fit" ? fit() : zoom(Number(button.dataset.zoom))));
  }
  svg.addEventListener("wheel", (event) => {
    if (!event.ctrlKey && !event.metaKey && document.activeElement !== svg) return; // the page scrolls
    event.preventDefault();
    const { left, top } = svg.getBoundingClientRect();
    zoom(Math.exp(-event.deltaY / 400), event.clientX - left, event.clientY - top);
  }, { passive: false });

  // A drag may start on a link. Capturing the pointer keeps its release from counting as a click there.
  let last = null;
  svg.addEventListener("dragstart", (event) => event.preventDefault());
  svg.addEventListener("pointerdown", (event) => (last = event));
  svg.addEventListener("pointermove", (event) => {
    if (last?.pointerId !== event.pointerId || !event.buttons) return;
    const [x, y] = [last.clientX - event.clientX, last.clientY - event.clientY];
    if (!svg.hasPointerCapture(event.pointerId) && Math.hypot(x, y) < 5) return;
    svg.setPointerCapture(event.pointerId);
    pan(x, y);
    last = event;
  });
  for (const kind of ["pointerup", "pointercancel"]) addEventListener(kind, () => (last = null));

  svg.addEventListener("keydown", (event) => {
    const action = {
      ArrowLeft: () => pan(-60, 0), ArrowRight: () => pan(60, 0), ArrowUp: () => pan(0, -60), ArrowDown: () => pan(0, 60),
      "+": () => zoom(1.3), "=": () => zoom(1.3), "-": () => zoom(0.77), 0: fit,
    }[event.key];
    if (action && !event.ctrlKey && !event.metaKey && !event.altKey) {
      event.preventDefault();
      action();
    }
  });

  const emphasise = (event) => {
    const key = event.target.closest(".box")?.dataset.key;
    for (const arrow of svg.querySelectorAll(".arrow")) {
      arrow.classList.toggle("near", key === arrow.dataset.from || key === arrow.dataset.to);
    }
  };
  svg.addEventListener("pointerover", emphasise);
  figure.addEventListener("focusin", (event) => {
    emphasise(event);
    if (event.target.closest(".box, .arrow") && event.target.matches(":focus-visible")) bringIn(event.target);
  });
}
