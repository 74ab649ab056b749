"""The fixed wording in the report's language."""

from definable_research.core.text import one_line
from definable_research.reports.calls import Calls
from definable_research.reports.dossier import Dossier
from definable_research.reports.labels import BUILT_IN, Labels

_VERDICTS = ("supported", "partial", "needs_review")


async def labels_for(dossier: Dossier, calls: Calls, *, use_model: bool) -> Labels:
    """Built in, or else translated by the model. English stands in for any label that is missing or odd."""
    english = Labels()
    if (code := dossier.language.code) in BUILT_IN or not use_model or not dossier.facts:
        return Labels(**BUILT_IN.get(code, {}))
    rules = (
        "These are the fixed headings and notices of a research report. Reply with the same JSON object, "
        f'its values translated into the language whose code is "{dossier.language_tag}".'
    )
    reply = await calls.ask("labels", rules, english.model_dump_json(), Labels, 2500) or english
    labels = {}
    for name, original in english:
        text = one_line(getattr(reply, name))
        if text != original and 0 < len(text) <= 30 + 2 * len(original):
            # Nothing checks a translation, so the verdict keeps its English beside it.
            labels[name] = f"{text} ({original})" if name in _VERDICTS else text
    return Labels(**labels)
