// A report, drawn from its data: sentences, and the facts and quotes that they cite.
import { $, capitalised, fill, h, percent, shortAddress, sourceLink } from "./dom.js";

export function reportView(report, result) {
  const { labels, verdict } = report;
  const assurance = report.sections.length ? [report.type === "brief" ? labels.quoted : labels.checked] : [];
  const remarks = [...assurance, ...verdict.limits.map((limit) => labels[limit])].join(" ");
  const under = (heading, content, wrapper = "div") =>
    content.length && [h("h2", null, heading), h(wrapper, null, content)];
  const conflicts = under(
    labels.contradictions,
    report.contradictions.map((pair) => conflict(pair, report)),
  );
  const sections = report.sections.map((each) => section(each, report));
  return h(
    "div.report",
    { lang: report.language },
    h(`p.verdict.${verdict.status}`, null, h("strong", null, labels[verdict.status]), " ", remarks),
    report.title !== result.query && h("h2.title", { dir: "auto" }, report.title),
    report.type === "brief" ? [conflicts, sections] : [sections, conflicts], // a brief states them nowhere else
    under(
      labels.figures,
      report.figures.map((each) => figure(each, report)),
    ),
    under(
      labels.gaps,
      report.gaps.map((each) => gap(each, labels)),
      "ul.gaps",
    ),
    under(labels.references, report.references.map(reference), "ol.references"),
  );
}

export function answerView({ report, messages }) {
  if (!report.sections.length) return h("p.empty", null, messages.at(-1).content);
  const conflicts = report.contradictions.map((pair) => conflict(pair, report));
  return h(
    "div.report",
    { lang: report.language },
    report.sections.map((each) => section(each, report)),
    conflicts,
  );
}

function section({ heading, paragraphs }, report) {
  const blocks = [];
  for (const { sentences, bullet } of paragraphs) {
    const text = h(
      bullet ? "li" : "p",
      { dir: "auto" },
      sentences.map((each) => [sentence(each, report), " "]),
    );
    if (bullet && blocks.at(-1)?.tagName === "UL") blocks.at(-1).append(text);
    else blocks.push(bullet ? h("ul", null, text) : text);
  }
  return [heading && h("h2", { dir: "auto" }, capitalised(heading)), blocks];
}

function sentence({ text, facts, problems }, report) {
  const pieces = text.split(/`([^`]+)`/).map((piece, at) => (at % 2 ? h("code", null, piece) : piece));
  const flag = h("span.badge.failed", { title: problems.join(" ") }, report.labels.unverified);
  const [opening, ending] = pieces.pop().split(/(\w{0,12}\p{P}{0,2})$/u); // keeps a citation with its word
  const [first, ...rest] = problems.length ? [flag] : citations(facts, report);
  return h("span.sentence", null, pieces, opening, h("span.ending", null, ending, first), rest);
}

function citations(facts, report) {
  const quotes = facts.flatMap((number) => report.facts[number].quotes);
  return [...new Set(quotes.map((quote) => quote.source))]
    .sort((a, b) => a - b)
    .map((number) => {
      const onclick = ({ currentTarget }) =>
        showQuotes(
          currentTarget,
          quotes.filter((quote) => quote.source === number),
        );
      return h(
        "button.citation",
        { "aria-label": `Quote from source ${number}`, "aria-haspopup": "dialog", onclick },
        `${number}`,
      );
    });
}

/** Show quotes in a card beside the control that asked for them. */
export function showQuotes(anchor, quotes) {
  const dialog = $("#quotes");
  const cards = quotes.map(({ url, title, quote, section, location, snippet_only }) => {
    const place = [section !== title && section, location, snippet_only && "search snippet only", shortAddress(url)];
    const caption = h(
      "figcaption",
      null,
      sourceLink(url, title || url),
      h("small", null, place.filter(Boolean).join(" · ")),
    );
    return h("figure", null, h("blockquote", { dir: "auto" }, quote), caption);
  });
  const close = h("button.link", { "aria-label": "Close", onclick: () => dialog.close() }, "×");
  fill(dialog, h("div", null, h("header", null, h("h2.label", null, "In the source’s words"), close), cards));
  dialog.onclick = ({ target }) => target === dialog && dialog.close();
  dialog.onclose = () => (anchor.ariaExpanded = "false");
  anchor.ariaExpanded = "true";
  dialog.showModal();
  const { left, top, bottom } = anchor.getBoundingClientRect();
  const { offsetWidth: width, offsetHeight: height } = dialog;
  const y = bottom + height + 24 < innerHeight ? bottom + 8 : Math.max(top - height - 8, 8);
  dialog.style.setProperty("--x", `${Math.max(Math.min(left - 40, anchor.closest(".panel").getBoundingClientRect().right - width), 8)}px`);
  dialog.style.setProperty("--y", `${y}px`);
}

function conflict(pair, report) {
  const words = (number) => [
    ...new Intl.Segmenter(undefined, { granularity: "word" }).segment(report.facts[number].content),
  ];
  const side = (number, other) => {
    const shared = new Set(words(other).map(({ segment }) => segment));
    const marked = words(number).map(({ segment, isWordLike }) =>
      isWordLike && !shared.has(segment) ? h("mark", null, segment) : segment,
    );
    const titles = new Set(report.facts[number].quotes.map((quote) => quote.title));
    const source = h("small", null, citations([number], report), [...titles].join("; "));
    return h("div", null, h("p", { dir: "auto" }, marked), source);
  };
  return h(
    "div.conflict",
    { role: "group", "aria-label": report.labels.disagree },
    side(...pair),
    side(pair[1], pair[0]),
  );
}

function figure({ title, columns, rows, charted }, report) {
  const header = [...columns, ...(charted ? [""] : []), report.labels.source].map((name) => h("th", null, name));
  const lines = rows.map(({ cells, bar, fact }) => {
    const drawn = charted && h("td", null, h("span.bar", null, h("i", { style: { width: percent(bar ?? 0) } })));
    return h(
      "tr",
      null,
      cells.map((cell) => h("td", null, cell)),
      drawn,
      h("td", null, citations([fact], report)),
    );
  });
  return h("div.scrolls", null, h("table", null, h("caption", null, title), h("tr", null, header), lines));
}

function gap({ topic, status, suggested_queries }, labels) {
  const advice = suggested_queries.length && h("small", null, `Try: ${suggested_queries.join("; ")}`);
  return h("li", { dir: "auto" }, h("strong", null, `${labels[`gap_${status}`]}: `), topic, advice);
}

function reference({ number, before, italic, after, url }) {
  return h("li", { value: number }, before, h("i", null, italic), after, sourceLink(url, shortAddress(url)));
}
