// Names the first breaches on the home page. They are worked out on request, so the page does not wait for them.
(async () => {
  const answer = await fetch("/api/v1/schemas/check?limit=3");
  if (!answer.ok) return;
  const { items, next_cursor: more } = await answer.json();
  const list = document.getElementById("first-breaches");
  const make = (tag, properties) => Object.assign(document.createElement(tag), properties);
  const rows = items.map(({ ref, problems }) => {
    const row = make("li");
    const broken = [...new Set(problems.map((it) => it.policy || it.schema || "a rule"))].join(", ");
    const link = make("a", { href: `/resource?${new URLSearchParams({ ref })}`, textContent: ref });
    row.append(link, " ", make("span", { className: "badge bad", textContent: "breach" }));
    row.append(make("small", { textContent: `It breaks ${broken}.` }));
    return row;
  });
  if (rows.length || more) list.prepend(...rows);
  else list.replaceChildren(make("li", { textContent: "Nothing that you can see breaks a policy." }));
})().catch(() => {}); // the link to all breaches stays
