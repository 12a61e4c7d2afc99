// Pans and zooms each drawing, by pointer and by keyboard.
"use strict";

for (const figure of document.querySelectorAll(".drawing")) {
  const svg = figure.querySelector("svg");
  const whole = { width: svg.width.baseVal.value, height: svg.height.baseVal.value };
  const boxes = [...svg.querySelectorAll(".box")];
  const view = { x: 0, y: 0, scale: 1 };
  const READABLE = 0.7;

  figure.classList.add("live");
  figure.querySelector(".zoom").hidden = false;
  svg.setAttribute("height", Math.max(220, Math.min(whole.height + 40, innerHeight * 0.72)));

  const apply = () =>
    svg.setAttribute("viewBox", `${view.x} ${view.y} ${svg.clientWidth / view.scale} ${svg.clientHeight / view.scale}`);
  const centre = (x, y) => {
    view.x = x - svg.clientWidth / view.scale / 2;
    view.y = y - svg.clientHeight / view.scale / 2;
    apply();
  };
  const fit = () => {
    view.scale = Math.min(1, svg.clientWidth / whole.width, svg.clientHeight / whole.height);
    centre(whole.width / 2, whole.height / 2);
  };
  const bringIn = (element) => {
    const [inner, outer] = [element.getBoundingClientRect(), svg.getBoundingClientRect()];
    const [x, y] = [inner.left + inner.width / 2 - outer.left, inner.top + Math.min(inner.height / 2, 100) - outer.top];
    centre(view.x + x / view.scale, view.y + y / view.scale);
  };
  const zoom = (factor, x = svg.clientWidth / 2, y = svg.clientHeight / 2) => {
    const scale = Math.min(3, Math.max(0.02, view.scale * factor));
    view.x += x / view.scale - x / scale;
    view.y += y / view.scale - y / scale;
    view.scale = scale;
    apply();
  };
  const pan = (x, y) => {
    view.x += x / view.scale;
    view.y += y / view.scale;
    apply();
  };

  fit();
  if (view.scale < READABLE) {
    zoom(READABLE / view.scale);
    bringIn(boxes.find((box) => box.dataset.key === figure.dataset.show) ?? boxes[0]);
    // Show no empty space where there is more to see.
    const [width, height] = [svg.clientWidth / view.scale, svg.clientHeight / view.scale];
    const within = (at, room) => (room < 0 ? room / 2 : Math.min(Math.max(at, 0), room));
    [view.x, view.y] = [within(view.x, whole.width - width), within(view.y, whole.height - height)];
    apply();
  }
  addEventListener("resize", apply);

  for (const button of figure.querySelectorAll("[data-zoom]")) {
    button.addEventListener("click", () => (button.dataset.zoom === "fit" ? fit() : zoom(Number(button.dataset.zoom))));
  }
  svg.addEventListener("wheel", (event) => {
    if (!event.ctrlKey && !event.metaKey && document.activeElement !== svg) return; // the page scrolls
    event.preventDefault();
    const { left, top } = svg.getBoundingClientRect();
    zoom(Math.exp(-event.deltaY / 400), event.clientX - left, event.clientY - top);
  }, { passive: false });

  let last = null;
  svg.addEventListener("pointerdown", (event) => {
    if (event.target.closest("a")) return;
    last = event;
    svg.setPointerCapture(event.pointerId);
  });
  svg.addEventListener("pointermove", (event) => {
    if (last?.pointerId !== event.pointerId) return;
    pan(last.clientX - event.clientX, last.clientY - event.clientY);
    last = event;
  });
  svg.addEventListener("lostpointercapture", () => (last = null));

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
    if (event.target.closest(".box") && event.target.matches(":focus-visible")) bringIn(event.target);
  });
}
