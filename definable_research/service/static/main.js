// The address after # names a run. With none, the page asks for a question.
import * as api from "./api.js";
import { askView } from "./ask.js";
import { $, action, fill, h, notice } from "./dom.js";
import { showRun } from "./run.js";

const PAGE = 50;
const WHEN = new Intl.DateTimeFormat(undefined, { month: "short", day: "numeric", hour: "numeric", minute: "2-digit" });
let leaving = new AbortController();
let about;

function historyItem({ id, request, status, created_at }) {
  const link = h(
    "a",
    { href: `#${id}`, "aria-current": location.hash === `#${id}` && "page" },
    h("span.question", { dir: "auto" }, request.question),
    h(
      "small",
      null,
      WHEN.format(new Date(created_at)),
      status !== "done" && [" · ", h(`span.${status}`, null, status)],
    ),
  );
  return h("li", null, link);
}

async function listHistory(kept = []) {
  const jobs = await api.get(`research?limit=${PAGE}&offset=${kept.length}`);
  const items = [...kept, ...jobs.map(historyItem)];
  fill($("#history"), items.length ? items : h("li.muted", null, "Nothing yet."));
  $("#older").hidden = jobs.length < PAGE;
}

async function route() {
  leaving.abort();
  const { signal } = (leaving = new AbortController());
  const id = location.hash.match(/^#([0-9a-f]{32})$/)?.[1];
  const view = h("div.view");
  const onChange = () => listHistory().catch(() => {}); // the view itself says when the server is away
  fill($("main"), view);
  $("#menu").ariaExpanded = "false";
  $("#quotes").close();
  document.title = "Definable Research";
  try {
    about ??= await api.get("about");
    onChange();
    if (id) await showRun(view, id, { about, signal, onChange });
    else await askView(view, about);
  } catch (error) {
    fill(view, notice(error.message));
  }
}

$("#skip").onclick = () => $("main").focus();
$("#menu").onclick = ({ target }) => (target.ariaExpanded = target.ariaExpanded !== "true");
$("#past").onclick = ({ target }) => target.closest("a") && ($("#menu").ariaExpanded = "false");
$("#older").onclick = action(() => listHistory([...$("#history").children]));
addEventListener("hashchange", () => {
  $("main").focus();
  scrollTo(0, 0);
  route();
});
route();
