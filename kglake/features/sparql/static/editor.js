// Colours the SPARQL editor, numbers its lines, and completes what is typed. The text stays in a plain textarea.
"use strict";

(() => {
  const editor = document.querySelector(".editor");
  const area = editor.querySelector("textarea");
  const make = (tag, properties) => Object.assign(document.createElement(tag), properties);

  const KEYWORDS = `SELECT CONSTRUCT DESCRIBE ASK WHERE PREFIX BASE DISTINCT REDUCED FROM NAMED GRAPH OPTIONAL UNION MINUS
    FILTER BIND VALUES UNDEF AS NOT IN EXISTS GROUP ORDER BY HAVING ASC DESC LIMIT OFFSET COUNT SUM MIN MAX AVG SAMPLE
    GROUP_CONCAT SEPARATOR BOUND IF COALESCE sameTerm isIRI isURI isBlank isLiteral isNumeric STR LANG langMatches DATATYPE
    IRI URI BNODE STRDT STRLANG UUID STRUUID STRLEN SUBSTR UCASE LCASE STRSTARTS STRENDS CONTAINS STRBEFORE STRAFTER
    ENCODE_FOR_URI CONCAT REGEX REPLACE ABS ROUND CEIL FLOOR RAND NOW YEAR MONTH DAY HOURS MINUTES SECONDS TIMEZONE TZ
    MD5 SHA1 SHA256 SHA384 SHA512 true false`.split(/\s+/);
  const RESERVED = new Set(["a", ...KEYWORDS].map((each) => each.toLowerCase()));
  // A string or an IRI that is still being typed has no closing mark.
  const TOKEN = new RegExp(Object.entries({
    comment: /#.*/,
    string: /"""(?:[^"\\]|\\[^]|"(?!""))*(?:""")?|'''(?:[^'\\]|\\[^]|'(?!''))*(?:''')?|"(?:[^"\\\n]|\\.)*"?|'(?:[^'\\\n]|\\.)*'?/,
    iri: /<[^<>"{}|^`\\\s]*>|<[a-z][^<>"{}|^`\\\s]*/,
    variable: /[?$][\p{L}\p{N}_]+/u,
    term: /(?:[\p{L}_][\p{L}\p{N}_-]{0,60})?:(?:\.*[\p{L}\p{N}_%:-])*/u,
    digits: /\d+(?:\.\d+)?(?:[eE][+-]?\d+)?/,
    word: /@?[\p{L}_][\p{L}\p{N}_-]*/u,
  }).map(([kind, pattern]) => `(?<${kind}>${pattern.source})`).join("|"), "gu");
  const LONGEST_COLOURED = 100000;
  const MOST_OFFERS = 50;

  const tokenize = (text) => Array.from(text.length > LONGEST_COLOURED ? [] : text.matchAll(TOKEN), (found) => ({
    kind: Object.keys(found.groups).find((kind) => found.groups[kind] !== undefined),
    text: found[0],
    start: found.index,
    end: found.index + found[0].length,
  }));

  // The coloured copy lies under the textarea, whose own letters are transparent.

  const gutter = make("div", { className: "gutter", ariaHidden: "true" });
  const copy = make("div", { className: "copy", ariaHidden: "true" });
  editor.prepend(gutter);
  area.before(copy);
  let tokens = [];

  const follow = () => {
    gutter.scrollTop = copy.scrollTop = area.scrollTop;
    copy.scrollLeft = area.scrollLeft;
  };
  const draw = (wrongLine) => {
    const [text, pieces, numbers] = [area.value, new DocumentFragment(), new DocumentFragment()];
    let at = 0;
    for (const token of (tokens = tokenize(text))) {
      const className = token.kind === "word" && RESERVED.has(token.text.toLowerCase()) ? "keyword" : token.kind;
      pieces.append(text.slice(at, token.start), make("span", { className, textContent: token.text }));
      at = token.end;
    }
    pieces.append(text.slice(at));
    copy.replaceChildren(make("div"));
    copy.firstChild.append(pieces);
    text.split("\n").forEach((_, line) => {
      numbers.append(make("div", { textContent: line + 1, className: line + 1 === wrongLine ? "wrong" : "" }));
    });
    gutter.replaceChildren(numbers);
    follow();
  };

  // What to offer. An offer has the `text` to insert, a `meaning` to show, and the `name` and `label` that find it.

  let known = { prefixes: {}, namespaces: {}, terms: [] };

  const declaredPrefixes = () => Object.fromEntries(tokens.flatMap((token, at) => (
    token.text.toUpperCase() === "PREFIX" && tokens[at + 2]?.kind === "iri"
      ? [[tokens[at + 1].text.slice(0, -1), tokens[at + 2].text.slice(1, -1)]] : []
  )));
  const termOffers = (prefixes) => known.terms.map(({ iri, label, meaning }) => {
    const [prefix, base] = prefixes.find(([, base]) => (
      iri.startsWith(base) && /^[\p{L}\p{N}_%][\p{L}\p{N}_%-]*$/u.test(iri.slice(base.length))
    )) ?? [];
    const name = base ? iri.slice(base.length) : iri.split(/[#/:]/).pop();
    return { text: base ? `${prefix}:${name}` : `<${iri}>`, meaning: meaning || label, name, label, iri };
  });
  const matching = (offers, typed) => {
    const wanted = typed.toLowerCase();
    const rank = ({ name, label = "" }) => [
      name.startsWith(typed),
      name.toLowerCase().startsWith(wanted),
      `${name} ${label}`.toLowerCase().includes(wanted),
    ].indexOf(true);
    const ranked = offers.map((offer) => ({ ...offer, rank: rank(offer) })).filter((offer) => offer.rank >= 0);
    return ranked.sort((one, other) => one.rank - other.rank || (typed ? one.name.length - other.name.length : 0));
  };
  const offersFor = (token, typed) => {
    const plain = (text, meaning = "") => ({ text, meaning, name: text });
    const prefixes = { ...known.prefixes, ...declaredPrefixes() };
    if (tokens.findLast((each) => each.end <= token.start)?.text.toUpperCase() === "PREFIX") {
      const all = Object.entries({ ...known.namespaces, ...known.prefixes });
      return matching(all.map(([name, base]) => plain(`${name}: <${base}>`)), typed);
    }
    if (token.kind === "variable") {
      const others = tokens.filter((each) => each.kind === "variable" && each !== token).map((each) => each.text);
      return matching([...new Set(others)].map((each) => plain(each)), typed);
    }
    if (token.kind === "term") {
      const [prefix, name] = typed.split(/:(.*)/);
      const inside = Object.hasOwn(prefixes, prefix) ? termOffers([[prefix, prefixes[prefix]]]) : [];
      return matching(inside.filter((offer) => offer.text[0] !== "<"), name);
    }
    if (token.kind === "iri") {
      const bases = Object.values(known.namespaces).map((base) => plain(`<${base}>`));
      const terms = termOffers([]).map((offer) => ({ ...offer, name: offer.iri }));
      return matching([...terms, ...bases], typed.slice(1));
    }
    const starts = [...Object.entries(prefixes).map(([name, base]) => plain(`${name}:`, base)), ...KEYWORDS.map((each) => plain(each))];
    const begun = starts.filter((offer) => offer.text.toLowerCase().startsWith(typed.toLowerCase()));
    return [...begun, ...matching(termOffers(Object.entries(prefixes)), typed)];
  };

  // The list of offers. The focus stays in the textarea, which tells a screen reader of the chosen one.

  const list = make("ul", { id: "offers", className: "suggestions", role: "listbox", ariaLabel: "Completions", hidden: true });
  const status = make("span", { className: "unseen", ariaLive: "polite" });
  editor.append(list, status);
  area.ariaAutoComplete = "list";
  area.setAttribute("aria-controls", list.id);
  area.setAttribute("aria-describedby", "editor-keys");
  document.getElementById("editor-keys").hidden = false;
  let [offers, chosen, replaced, retry] = [[], -1, null, null];

  const choose = (at) => {
    chosen = at;
    [...list.children].forEach((item, other) => (item.ariaSelected = other === at));
    if (at < 0) return area.removeAttribute("aria-activedescendant");
    area.setAttribute("aria-activedescendant", list.children[at].id);
    list.children[at].scrollIntoView({ block: "nearest" });
  };
  const show = (found) => {
    [offers, retry] = [found.slice(0, MOST_OFFERS), null];
    list.replaceChildren(...offers.map(({ text, meaning }, at) => {
      const item = make("li", { id: `offer-${at}`, role: "option" });
      item.append(make("span", { textContent: text }), " ", make("small", { textContent: meaning }));
      return item;
    }));
    list.hidden = !offers.length;
    status.textContent = offers.length ? `${offers.length} to choose from. Tab takes ${offers[0].text}` : "";
    choose(-1);
  };
  const placeList = () => {
    const lines = area.value.slice(0, replaced.start).split("\n");
    const letterWidth = copy.firstChild.clientWidth / Math.max(1, ...area.value.split("\n").map((line) => line.length));
    const left = area.parentNode.offsetLeft + lines.at(-1).length * letterWidth - area.scrollLeft;
    list.style.top = `${gutter.children[lines.length - 1].offsetTop + gutter.firstChild.offsetHeight - area.scrollTop + 2}px`;
    list.style.left = `${Math.max(0, Math.min(left, editor.clientWidth - list.offsetWidth))}px`;
  };
  const offer = (isAsked) => {
    const caret = area.selectionEnd;
    replaced = tokens.find((each) => each.start < caret && caret <= each.end) ?? { kind: "word", start: caret, end: caret };
    const typed = area.value.slice(replaced.start, caret);
    const isCode = !["comment", "string", "digits"].includes(replaced.kind) && typed[0] !== "@";
    const isBegun = replaced.kind === "word" ? typed.length > 1 && !RESERVED.has(typed.toLowerCase()) : !typed.endsWith(">");
    const found = isCode && (isAsked || isBegun) ? offersFor(replaced, typed) : [];
    show(found[0]?.text === typed && !isAsked ? [] : found);
    if (offers.length) placeList();
    retry = () => offer(isAsked);
  };
  const accept = ({ text }) => {
    const isOpen = replaced.kind === "iri" && !replaced.text.endsWith(">"); // then it runs on into what follows
    area.setSelectionRange(replaced.start, isOpen ? area.selectionEnd : replaced.end);
    document.execCommand("insertText", false, text); // unlike setRangeText, it can be undone
    if (!text.endsWith(":")) show([]);
  };

  area.addEventListener("focus", async () => {
    const answer = await fetch("/query/terms").catch(() => null);
    if (answer?.ok) known = await answer.json();
    retry?.(); // for what was typed while the terms were on their way
  }, { once: true });
  area.addEventListener("input", (event) => {
    draw();
    if (event.inputType === "insertText" || (offers.length && event.inputType === "deleteContentBackward")) offer(false);
    else show([]);
  });
  area.addEventListener("scroll", () => {
    follow();
    if (offers.length) placeList();
  });
  area.addEventListener("keydown", (event) => {
    const [key, size] = [event.key, offers.length];
    if (event.isComposing) return;
    if (key === "Enter" && (event.ctrlKey || event.metaKey)) area.form.requestSubmit();
    else if (key === " " && event.ctrlKey) offer(true);
    else if (size && key === "ArrowDown") choose((chosen + 1) % size);
    else if (size && key === "ArrowUp") choose((Math.max(chosen, 0) + size - 1) % size);
    else if (size && ((key === "Tab" && !event.shiftKey) || (key === "Enter" && chosen >= 0))) accept(offers[Math.max(chosen, 0)]);
    else return /^(Escape|Arrow|Home|End|Page)/.test(key) && show([]);
    event.preventDefault();
  });
  for (const kind of ["blur", "pointerdown"]) area.addEventListener(kind, () => show([]));
  list.addEventListener("mousedown", (event) => {
    event.preventDefault();
    const item = event.target.closest("li");
    if (item) accept(offers[[...list.children].indexOf(item)]);
  });

  const [line, column] = [Number(editor.dataset.line), Number(editor.dataset.column)];
  draw(line);
  editor.classList.add("coloured");
  if (line) {
    const before = area.value.split("\n").slice(0, line - 1).reduce((sum, each) => sum + each.length + 1, 0);
    area.selectionStart = area.selectionEnd = before + column - 1;
    area.focus();
  }
})();
