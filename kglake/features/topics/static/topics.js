// Fills in the topics on a table's page.
"use strict";

async function showTopics(card) {
  const answer = await fetch(card.dataset.topics).catch(() => null);
  const topics = answer?.ok ? await answer.json().catch(() => []) : [];
  for (const [href, textContent] of topics) {
    card.querySelector("nav").append(Object.assign(document.createElement("a"), { href, textContent }));
  }
  card.hidden = !topics.length;
}

document.querySelectorAll("[data-topics]").forEach(showTopics);
