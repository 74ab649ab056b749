import * as api from "./api.js";
import { action, capitalised, fill, h } from "./dom.js";

const DEPTHS = { quick: "One wave of searches", standard: "Up to three waves", deep: "Up to five waves" };

export async function askView(view, about) {
  const documents = h("ul.documents");
  const alsoSearch = h("input", { type: "checkbox" });
  const scope = h("label.also", { hidden: true }, alsoSearch, `Search ${about.sources.join(", ")} too`);
  const chosen = () => [...documents.querySelectorAll("input:checked")].map((box) => box.value);
  const showScope = () => (scope.hidden = !chosen().length);

  function addDocument({ id, name }, checked) {
    const remove = action(async () => {
      await api.remove(`documents/${id}`);
      item.remove();
      showScope();
      question.focus();
    });
    const item = h(
      "li",
      null,
      h(
        "label",
        null,
        h("input", { type: "checkbox", value: id, checked, onchange: showScope }),
        h("span", null, name),
      ),
      h("button.link", { type: "button", "aria-label": `Remove ${name}`, onclick: remove }, "×"),
    );
    documents.append(item);
    showScope();
  }

  async function upload() {
    const files = [...picker.files];
    picker.value = "";
    for (const file of files) {
      if (file.size > about.max_upload_mb * 1e6) throw new Error(`${file.name} is over ${about.max_upload_mb} MB.`);
      addDocument(await api.upload(file), true);
    }
  }

  async function start() {
    if (picker.ariaBusy) throw new Error("Wait for the upload to finish.");
    const request = { question: question.value, depth: form.elements.depth.value };
    const job = await api.post("research", { ...request, documents: chosen(), also_search: alsoSearch.checked });
    location.hash = job.id;
  }

  function submitOnEnter(event) {
    if (event.key !== "Enter" || event.shiftKey || event.isComposing) return;
    event.preventDefault();
    form.requestSubmit(submit);
  }

  const accept = about.document_types.join(",");
  const picker = h("input.unseen", { type: "file", multiple: true, accept, onchange: action(upload) });
  const question = h("textarea", {
    "aria-label": "Question",
    placeholder: "Ask a question",
    rows: 3,
    required: true,
    dir: "auto",
    onkeydown: submitOnEnter,
  });
  const depths = about.depths.map((depth) =>
    h(
      "label",
      { title: DEPTHS[depth] },
      h("input.unseen", { type: "radio", name: "depth", value: depth, checked: depth === about.depth }),
      capitalised(depth),
    ),
  );
  const submit = h("button.button.primary", null, "Research");
  const form = h(
    "form.composer",
    { onsubmit: action(start) },
    question,
    h(
      "div.row",
      null,
      h("div.segments", { role: "radiogroup", "aria-label": "Depth" }, depths),
      h("label.button.upload", null, picker, "Add files"),
      submit,
    ),
  );
  const setup = [`Sources: ${about.sources.join(", ")}`, about.model ? `Model: ${about.model}` : "No model"];
  fill(
    view,
    h(
      "section.ask",
      null,
      h("h1", null, "What do you want to know?"),
      h("p.muted", null, "Every finding comes with the source’s own words. Disagreements and gaps are shown."),
      form,
      documents,
      scope,
      h("p.setup", null, setup.join(" · ")),
    ),
  );
  question.focus();
  for (const each of await api.get("documents")) addDocument(each, false);
}
