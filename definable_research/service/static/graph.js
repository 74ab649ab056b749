// The knowledge graph in three columns: sources state facts, and facts mention entities.
import { h, shortAddress } from "./dom.js";
import { showQuotes } from "./report.js";

const ROW = 34;
const COLUMNS = { source: [0, 21], fact: [31, 73], entity: [83, 100] }; // left and right edges, in percent
const HEADINGS = { source: "Sources", fact: "Facts", entity: "Entities" };

export function graphView(result) {
  if (!result.facts.length) return h("p.empty", null, "No facts were found, so there is no graph.");
  const { nodes, edges } = build(result);
  const height = ROW * Math.max(...Object.values(nodes).map((column) => column.length));
  nodes.fact.forEach((node, at) => (node.y = (at + 0.5) * ROW));
  for (const column of [nodes.source, nodes.entity]) spread(column, edges, height);

  const all = Object.values(nodes).flat();
  function highlight(chosen) {
    const touching = edges.filter((edge) => edge.ends.includes(chosen));
    const near = new Set([chosen, ...touching.flatMap((edge) => edge.ends)]);
    for (const edge of edges) edge.element.classList.toggle("faint", Boolean(chosen) && !touching.includes(edge));
    for (const node of all) node.element.classList.toggle("faint", Boolean(chosen) && !near.has(node));
  }
  for (const edge of edges) edge.element = h(edge.isConflict ? "path.disputed" : "path", { d: curve(edge) });
  for (const node of all) {
    const [left, right] = COLUMNS[node.kind];
    const [on, off] = [() => highlight(node), () => highlight(null)];
    const style = { left: `${left}%`, width: `${right - left}%`, top: `${node.y}px` };
    const onclick = () => showQuotes(node.element, node.quotes);
    const handlers = { onclick, onfocus: on, onblur: off, onpointerenter: on, onpointerleave: off };
    node.element = h(`button.node.is-${node.kind}`, { style, title: node.label, ...handlers }, node.label);
    node.element.classList.toggle(
      "disputed",
      edges.some((edge) => edge.isConflict && edge.ends.includes(node)),
    );
  }
  const box = { viewBox: `0 0 100 ${height}`, preserveAspectRatio: "none", "aria-hidden": "true" };
  const headings = Object.entries(COLUMNS).map(([kind, [left]]) =>
    h("h2.label", { style: { left: `${left}%` } }, HEADINGS[kind]),
  );
  const drawing = [
    headings,
    h(
      "svg",
      box,
      edges.map((edge) => edge.element),
    ),
    all.map((node) => node.element),
  ];
  return [
    h("p.muted", null, "Choose anything to see its quotes. Facts joined by a dashed line contradict each other."),
    h("div.scrolls", null, h("div.graph", { style: { height: `${height}px` } }, drawing)),
  ];
}

function build({ sources, facts, contradictions }) {
  const titles = new Map(sources.map(({ url, title }) => [url, title || shortAddress(url)]));
  const nodes = { source: [], fact: [], entity: [] };
  const known = new Map();
  const edges = [];

  function node(kind, key, label, quotes) {
    const id = `${kind} ${key}`;
    if (!known.has(id)) nodes[kind].push(known.set(id, { kind, label, quotes: [] }).get(id));
    known.get(id).quotes.push(...quotes);
    return known.get(id);
  }

  function add({ content, evidence, entities }) {
    const key = `${evidence[0].url} ${content}`;
    if (known.has(`fact ${key}`)) return known.get(`fact ${key}`);
    const quotes = evidence.map((each) => ({ ...each, title: titles.get(each.url) }));
    const fact = node("fact", key, content, quotes);
    for (const quote of quotes) edges.push({ ends: [node("source", quote.url, quote.title, [quote]), fact] });
    for (const name of entities) edges.push({ ends: [fact, node("entity", name.toLowerCase(), name, quotes)] });
    return fact;
  }

  for (const { fact_a, fact_b } of contradictions) edges.push({ ends: [add(fact_a), add(fact_b)], isConflict: true });
  facts.forEach(add);
  return { nodes, edges };
}

/** Put each node level with its facts, as far as its neighbours leave room. */
function spread(column, edges, height) {
  for (const node of column) {
    const levels = edges
      .filter(({ ends }) => ends.includes(node))
      .map(({ ends }) => ends.find((end) => end !== node).y);
    node.y = levels.reduce((sum, y) => sum + y) / levels.length;
  }
  column.sort((a, b) => a.y - b.y);
  column.forEach((node, at) => {
    const lowest = height - (column.length - at - 0.5) * ROW;
    node.y = Math.min(Math.max(node.y, (column[at - 1]?.y ?? -ROW) + ROW), lowest);
  });
}

function curve({ ends: [from, to], isConflict }) {
  const start = COLUMNS[from.kind][1];
  const end = isConflict ? start : COLUMNS[to.kind][0];
  const bend = isConflict ? start + 4 : (start + end) / 2;
  return `M${start} ${from.y}C${bend} ${from.y} ${bend} ${to.y} ${end} ${to.y}`;
}
