// The ways of looking at a result.
import * as api from "./api.js";
import { action, capitalised, choice, counted, fill, h, toast } from "./dom.js";
import { graphView } from "./graph.js";
import { answerView, reportView } from "./report.js";

const FORMATS = { md: "Markdown", html: "HTML", pdf: "PDF", docx: "Word" };
const STEPS = { ArrowRight: 1, ArrowLeft: -1 };

export async function resultTabs(id, result, about) {
  const path = `research/${id}`;
  const report = await reportPanel(path, result, about);
  const panels = { Report: report.panel, Graph: graphView(result), Context: contextPanel(result) };
  if (about.model) panels.Chat = chatPanel(path);

  const shown = h("div.panel", { role: "tabpanel" });
  const tabs = Object.keys(panels).map((name, at) => {
    const onkeydown = ({ key }) => key in STEPS && select(tabs.at((at + STEPS[key]) % tabs.length)).focus();
    return h("button", { role: "tab", onclick: () => select(tabs[at]), onkeydown }, name);
  });
  function select(chosen) {
    for (const tab of tabs) Object.assign(tab, { ariaSelected: tab === chosen, tabIndex: tab === chosen ? 0 : -1 });
    shown.ariaLabel = chosen.textContent;
    fill(shown, panels[chosen.textContent]);
    return chosen;
  }
  select(tabs[0]);
  return [h("div.tabs", null, h("div", { role: "tablist" }, tabs), exportMenu(path, result, report.id)), shown];
}

function exportMenu(path, result, reportId) {
  const item = (label, work) => h("button", { onclick: action(async () => (await work(), close())) }, label);
  const close = () => ((menu.open = false), menu.firstChild.focus());
  const menu = h(
    "details.menu",
    {
      onkeydown: ({ key }) => key === "Escape" && close(),
      onfocusout: ({ relatedTarget }) => relatedTarget && !menu.contains(relatedTarget) && (menu.open = false),
    },
    h("summary.button", null, "Export"),
    h(
      "div",
      null,
      Object.entries(FORMATS).map(([format, label]) =>
        item(label, () => api.download(`${path}/reports/${reportId()}?format=${format}`)),
      ),
      item("Graph (GraphML)", () => api.download(`${path}/graph`)),
      item("Result (JSON)", () => api.save(new Blob([JSON.stringify(result, null, 2)]), "result.json")),
    ),
  );
  return menu;
}

async function reportPanel(path, result, about) {
  const text = h("div");
  const open = async () => fill(text, reportView(await api.get(`${path}/reports/${written.value}`), result));
  const written = h("select", { onchange: action(open) });
  const picker = h("label.choice", null, "Showing", written);

  function add({ id, type }) {
    written.append(h("option", { value: id, selected: true }, `${written.length + 1}. ${capitalised(type)}`));
    picker.hidden = written.length < 2;
  }

  async function write({ target }) {
    add(await api.post(`${path}/reports`, { type: target.elements.type.value }));
    await open();
  }

  (await api.get(`${path}/reports`)).forEach(add);
  await open();
  const form = h(
    "form.row",
    { onsubmit: action(write) },
    choice("Type", "type", ["full", "detailed", "outline", "sources"], "full"),
    h("button.button", null, "Write report"),
  );
  return {
    panel: [h("div.tools", null, picker, about.model && result.facts.length && form), text],
    id: () => written.value,
  };
}

function contextPanel({ context, metrics }) {
  const block = h("pre", { tabindex: 0 }, context);
  async function copy() {
    if (navigator.clipboard) return navigator.clipboard.writeText(context).then(() => toast("Copied"));
    getSelection().selectAllChildren(block); // there is no clipboard on a plain http: address
    toast("Selected, ready to copy");
  }
  const about = h("p.muted", null, `What an agent is given: ${counted(metrics.context_tokens, "token")}.`);
  return [h("div.tools", null, about, h("button.button", { onclick: action(copy) }, "Copy context")), block];
}

function chatPanel(path) {
  let messages = [];
  const turns = h("div.turns", { "aria-live": "polite" });
  const field = h("input", {
    "aria-label": "Follow-up question",
    placeholder: "Ask about this research",
    required: true,
  });
  async function ask() {
    const question = field.value;
    const reply = await api.post(`${path}/chat`, { question, messages: messages.slice(-20) });
    messages = reply.messages;
    turns.append(h("p.asked", { dir: "auto" }, question), answerView(reply));
    field.value = "";
  }
  return [turns, h("form.row.chat", { onsubmit: action(ask) }, field, h("button.button.primary", null, "Ask"))];
}
