"""The question sets, a BM25 search engine over their documents, and the score."""

import gzip
import html
import json
import re
from functools import cached_property
from itertools import pairwise
from pathlib import Path

import bm25s
import Stemmer

SETS = ["realtimeqa", "timeqa", "wice", "hotpotqa", "2wiki", "musique"]
SCORED = 100  # the first questions of each set are scored, and the rest are for tuning
SNIPPET_WORDS = 24


def read_jsonl(path):
    data = Path(path).read_bytes()
    return [json.loads(line) for line in (gzip.decompress(data) if str(path).endswith(".gz") else data).splitlines()]


def plain_words(text):
    return re.findall(r"\w+", text.lower())


class QuestionSet:
    def __init__(self, data, name):
        self.name = name
        self.questions = read_jsonl(Path(data, "research", name, "questions.jsonl"))
        self.documents = read_jsonl(Path(data, "research", name, "corpus.jsonl.gz"))
        self.by_id = {document["id"]: document for document in self.documents}
        self._stemmer = Stemmer.Stemmer("english")
        self._index = bm25s.BM25()
        texts = [" ".join([document["title"]] * 2 + [document["text"]]) for document in self.documents]
        self._index.index(self._tokenize(texts), show_progress=False)

    def _tokenize(self, texts):
        return bm25s.tokenize(texts, stopwords="en", stemmer=self._stemmer, return_ids=False, show_progress=False)

    def search(self, query, without=()):
        """Up to ten (position in the corpus, document, snippet), leaving out the ids in `without`."""
        count = min(10 + len(without), len(self.documents))
        (places,), (scores,) = self._index.retrieve(self._tokenize([query]), k=count, show_progress=False)
        found = [int(place) for place, score in zip(places, scores, strict=True) if score > 0]
        found = [place for place in found if self.documents[place]["id"] not in without][:10]
        return [(place, self.documents[place], _snippet(self.documents[place]["text"], query)) for place in found]

    def needed_documents(self, question):
        """The ids of the documents that hold anything that the question needs."""
        needs = {f" {' '.join(plain_words(need))} " for needs in question["needs"] for need in needs}
        return frozenset(id_ for id_, text in self._plain_texts.items() if any(need in text for need in needs))

    @cached_property
    def _plain_texts(self):
        return {id_: f" {' '.join(plain_words(document['text']))} " for id_, document in self.by_id.items()}

    def answerable(self, context, question):
        """Whether the context quotes all that one of the question's alternatives needs."""
        quoted = self._quoted(context)
        return any(all(holds(quoted, need) for need in needs) for needs in question["needs"])

    def _quoted(self, context):
        """The context's words, blank unless they are a cited page's title or four of its words in a row."""
        said = plain_words(html.unescape(context))
        phrases = set()
        for document in filter(None, map(self.by_id.get, set(re.findall(r"/page/(\w+)", context)))):
            text = plain_words(document["text"])
            phrases |= {*zip(text, text[1:], text[2:], text[3:], strict=False), tuple(plain_words(document["title"]))}
        genuine = {
            at
            for size in {len(phrase) for phrase in phrases}
            for start in range(len(said) - size + 1)
            if tuple(said[start : start + size]) in phrases
            for at in range(start, start + size)
        }
        return [word if at in genuine else "" for at, word in enumerate(said)]


def holds(words, need):
    """A need of up to six words must be there whole, and a longer one by 90% of its word pairs."""
    needed = plain_words(need)
    if len(needed) <= 6:
        return f" {' '.join(needed)} " in f" {' '.join(words)} "
    pairs = set(pairwise(words))
    return sum(pair in pairs for pair in pairwise(needed)) >= 0.9 * (len(needed) - 1)


def _snippet(text, query):
    wanted = {word for word in plain_words(query) if len(word) > 3}
    words = text.split()
    windows = (" ".join(words[at : at + SNIPPET_WORDS]) for at in range(0, len(words) or 1, SNIPPET_WORDS // 2))
    return max(windows, key=lambda window: len(wanted.intersection(plain_words(window)))) + " ..."
