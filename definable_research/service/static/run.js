// One run: its progress while it works, and then its result. A past run is simply its events, replayed.
import * as api from "./api.js";
import { action, capitalised, counted, fill, h, notice, percent, shortAddress, sourceLink } from "./dom.js";
import { resultTabs } from "./tabs.js";

const OUTCOMES = { complete: "Done", partial: "Partly answered", no_evidence: "No evidence" };
const STOPS = {
  covered: "Every sub-question was covered.",
  low_novelty: "The last wave found little that was new.",
  no_new_queries: "There was nothing more to search for.",
  max_waves: "The limit on waves was reached.",
  max_sources: "The limit on sources was reached.",
  timeout: "The time limit was reached.",
  search_failed: "Searching failed.",
  spend_limit: "The limit on spending was reached.",
};
const LOG_LINES = 9;

export async function showRun(view, id, { about, signal, onChange }) {
  const job = await api.get(`research/${id}`);
  if (signal.aborted) return;
  document.title = `${job.request.question.slice(0, 80)} · Definable Research`;

  async function remove() {
    if (!confirm("Delete this research and its reports?")) return;
    await api.remove(`research/${id}`);
    location.hash = "";
  }

  const isOver = !["queued", "running"].includes(job.status);
  const cancel = h(
    "button.button",
    { hidden: isOver, onclick: action(() => api.post(`research/${id}/cancel`)) },
    "Cancel",
  );
  const summary = h("p.summary", { role: "status" });
  const log = h("ol.log", { "aria-label": "Latest steps" });
  const body = h("div.body", null, log);
  const trail = h("aside.trail", { "aria-label": "How it was researched" });
  const say = (status, label, ...details) =>
    fill(summary, h(`span.badge.${status}`, null, label), details.filter(Boolean).join(" · "));
  const controls = h("div.row", null, summary, cancel, h("button.button", { onclick: action(remove) }, "Delete"));
  const heading = h("header", null, h("h1", { dir: "auto" }, job.request.question), controls);
  fill(view, h("article.run", null, heading, body, trail));

  let progress = { sub_questions: [], source_urls: [], novelty: [], wave: 0 };
  if (!isOver) say("queued", "Queued", "Waiting for a worker");
  const onLost = () => say("queued", "Reconnecting", "The research is not lost");
  for await (const event of api.events(id, signal, onLost)) {
    if (event.event === "DeepResearchStarted") {
      if (!isOver) say("running", "Planning");
    } else if (event.event === "DeepResearchProgress") {
      progress = event;
      if (isOver) continue;
      const counts = [`${counted(event.sources_read, "source")} read`, counted(event.facts_extracted, "fact")];
      say("running", `Wave ${event.wave}`, ...counts);
      fill(log, [...log.children].slice(1 - LOG_LINES), h("li", { dir: "auto" }, event.message));
      showTrail(trail, progress, { isLive: true });
      continue;
    } else if (event.event === "JobStopped") {
      cancel.hidden = true;
      say(event.status, capitalised(event.status));
      fill(
        body,
        event.error ? notice(event.error) : h("p.empty", null, "This research was stopped before it had a result."),
      );
      showTrail(trail, progress, {});
    } else {
      const { result } = event;
      cancel.hidden = true;
      say(result.status, OUTCOMES[result.status], ...figures(result));
      showTrail(
        trail,
        { ...progress, sub_questions: result.sub_questions, novelty: result.metrics.novelty },
        { result },
      );
      fill(body, await resultTabs(id, result, about));
    }
    if (!isOver) onChange();
  }
}

function figures({ facts, sources, metrics }) {
  return [
    `${counted(facts.length, "fact")} from ${counted(sources.length, "source")}`,
    `${Math.max(metrics.duration_ms / 1000, 0.1).toFixed(1)} s`,
    metrics.cost && `$${metrics.cost.toFixed(4)}`,
  ];
}

function showTrail(trail, { sub_questions, source_urls, novelty, wave }, { result, isLive }) {
  const part = (title, items, note) =>
    items.length &&
    h("section", null, h("h2.label", null, title), h("ul", null, items), note && h("small", null, note));

  const questions = sub_questions.map((question) => {
    const status = result ? (result.gaps.find((gap) => gap.topic === question)?.status ?? "covered") : "open";
    const mark = h(`span.mark.${status}`, { role: "img", "aria-label": status, title: status });
    return h("li.topic", null, mark, h("span", { dir: "auto" }, capitalised(question)));
  });
  const waves = [...novelty, ...(isLive && wave > novelty.length ? [null] : [])].map((share, at) => {
    const bar =
      share === null ? h("span.bar.waiting") : h("span.bar", null, h("i", { style: { width: percent(share) } }));
    return h("li.wave", null, `Wave ${at + 1}`, bar, share === null ? "…" : `${percent(share)} new`);
  });
  const used = new Map(result?.sources.map((source) => [source.url, source]));
  const sources = [...new Set([...used.keys(), ...source_urls])].map((url) => {
    const source = used.get(url);
    const detail =
      result && (source ? `${counted(source.fact_count, "fact")} · ${shortAddress(url)}` : "Read, not used");
    return h(
      "li.source",
      null,
      sourceLink(url, source?.title || shortAddress(url)),
      detail && h("small", null, detail),
    );
  });
  const failures = (result?.failures ?? []).map(({ stage, target, reason }) =>
    h("li.failure", null, h("span", null, `${capitalised(stage)}: ${shortAddress(target)}`), h("small", null, reason)),
  );
  fill(
    trail,
    part("Sub-questions", questions),
    part("Novelty", waves, result && STOPS[result.stop_reason]),
    part("Sources", sources),
    part("Failures", failures),
  );
}
