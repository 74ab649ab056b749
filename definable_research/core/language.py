"""Words and sentences in any language. The word lists and rules all come from libraries."""

import math
import re
import unicodedata
from collections import Counter, defaultdict
from functools import cache, lru_cache

import sentencex
import Stemmer

from definable_research.core.text import encode

# Scripts written without spaces are compared as overlapping pairs of characters.
_UNSPACED = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff"
_WORD = re.compile(rf"[{_UNSPACED}]+|(?:[^\W_{_UNSPACED}]|[\u0900-\u0963\u0966-\u0dff])+")
_HAS_UNSPACED = re.compile(f"[{_UNSPACED}]")
_KANA = re.compile("[\u3040-\u30ff]")
_ACCENTS = re.compile("[\u0300-\u036f\u064b-\u065f]")
_DOTTED_NAME = re.compile(r"[\w>]\.(?:[A-Z]{2}|<.)", re.ASCII)
_SAMPLE_CHARS = 1000
_COMMONEST_LANGUAGE = {"ARABIC": "ar", "CYRILLIC": "ru", "DEVANAGARI": "hi", "GREEK": "el", "HANGUL": "ko"}


def words(text: str) -> list[str]:
    """Lower-case words, in order."""
    if text.isascii():
        return re.findall("[a-z0-9]+", text.lower())
    found = _WORD.findall(_ACCENTS.sub("", unicodedata.normalize("NFKC", text).lower()))
    if not _HAS_UNSPACED.search(text):
        return found
    return [piece for word in found for piece in (_pairs(word) if _HAS_UNSPACED.match(word) else [word])]


def _pairs(run: str) -> list[str]:
    return [run[i : i + 2] for i in range(max(len(run) - 1, 1))]


class Language:
    """Get one from `language(code)` or `detect(text)`."""

    def __init__(self, code: str) -> None:
        import stopwordsiso

        self.code = code
        self.stopwords = frozenset(stopwordsiso.stopwords(code))
        """Broad lists: they hold everyday words such as "year" beside the function words."""
        try:
            self._stem_word = Stemmer.Stemmer(code, 0).stemWord
        except KeyError:  # Snowball has no rules for this language
            self._stem_word = str
        self.stem = lru_cache(maxsize=50_000)(self._stem)
        self.weight = lru_cache(maxsize=20_000)(self._weight)

    def terms(self, text: str) -> list[str]:
        """The stem of every word, in order."""
        return list(map(self.stem, words(text)))

    def sentences(self, text: str) -> list[str]:
        pieces: list[str] = []
        for piece in sentencex.segment(self.code, text):
            if pieces and _goes_on(pieces[-1], piece):
                pieces[-1] += piece
            else:
                pieces.append(piece)
        return [sentence for piece in pieces if (sentence := piece.strip())]

    def _stem(self, word: str) -> str:
        stem: str = self._stem_word(word)
        return stem if stem.isascii() else _ACCENTS.sub("", unicodedata.normalize("NFD", stem))

    def _weight(self, word: str) -> float:
        """How much a word says, from 0 for "the" to 1 for a rare name, whatever pages are at hand.

        A tokenizer's vocabulary is numbered by frequency, which makes it a frequency list for every language.
        """
        if word.isdigit():
            return 0.7 if len(word) > 2 else 0.4
        unspaced = _HAS_UNSPACED.match(word)
        spellings = [word] if unspaced else [f" {word}", f" {word.title()}"]
        surprise = min(sum(math.log(token + 1) for token in encode(spelling)) for spelling in spellings)
        rarity = min(max((surprise - 5.5) / 7.5, 0.05), 1.0)
        if unspaced and len(encode(word)) > 1 and not self.stopwords.isdisjoint(word):
            return 0.1  # a pair that straddles a word and a particle
        if word in self.stopwords:
            return 0.0 if len(word) <= 3 or surprise < 7.2 else rarity * 0.4
        return rarity


def _goes_on(piece: str, following: str) -> bool:
    """A full stop inside brackets is an abbreviation's, and one with no space after it is part of a name."""
    in_brackets = 0 <= piece.rfind("(", -200) > piece.rfind(")") and ")" in following
    return in_brackets or bool(_DOTTED_NAME.fullmatch(piece[-2:] + following[:2]))


language = cache(Language)


@cache
def _languages_by_stopword() -> dict[str, list[str]]:
    import stopwordsiso

    index = defaultdict(list)
    for code in sorted(stopwordsiso.langs()):
        for word in stopwordsiso.stopwords(code):
            index[word].append(code)
    return dict(index)


def detect(text: str) -> Language:
    """The language whose stop words the text uses most. The commonest language of its script wins a tie."""
    sample = text[:_SAMPLE_CHARS]
    script = "" if sample.isascii() else _main_script(sample)
    if script in ("CJK", "HIRAGANA", "KATAKANA"):
        return language("ja" if _KANA.search(sample) else "zh")
    index = _languages_by_stopword()
    votes = Counter({_COMMONEST_LANGUAGE.get(script, "en"): 0})
    for word in words(sample):
        if not script or not word.isascii():
            votes.update(index.get(word, ()))
    return language(votes.most_common(1)[0][0])


def _main_script(text: str) -> str:
    """The script other than Latin that a good part of the text is in. Latin names turn up in every language."""
    scripts = Counter(unicodedata.name(char, "").partition(" ")[0] for char in text if char.isalpha())
    latin = scripts.pop("LATIN", 0)
    return scripts.most_common(1)[0][0] if scripts.total() > latin / 3 else ""
