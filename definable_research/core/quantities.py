"""Numbers and dates in text, read so that "2 billion", "2,000 million" and "20亿" come out equal."""

import re
import unicodedata
from collections.abc import Iterable
from decimal import Decimal
from functools import cache
from typing import NamedTuple

from definable_research.core.language import Language
from definable_research.core.numerals import DECIMAL_POINT_LANGUAGES, PERCENT, month_names, number_words, scale_words

_YEARS = range(1000, 2101)
_CURRENCIES = re.escape("".join(c for c in map(chr, range(0x2100)) if unicodedata.category(c) == "Sc"))
_MONEY_SCALES = {"m": 10**6, "b": 10**9}  # metres and bytes, unless a currency comes first
_HAN_DIGITS = "〇零一二三四五六七八九"
_HAN = "\u3040-\u30ff\u3400-\u9fff"
_LETTER = rf"[^\W\d_{_HAN}]"
# One character for one, so that positions hold: wide forms, Arabic separators, minus and thin spaces.
_PLAIN = {0xFF01 + i: 0x21 + i for i in range(94) if i != 11} | str.maketrans("٫٬٪−İ￥\xa0\u202f\u2009", ".,%-i¥   ")
_MAX_DIGITS = 24


class Quantity(NamedTuple):
    text: str
    start: int
    end: int
    key: str
    """Equal for two ways of writing one value."""
    value: Decimal | None = None
    """None for what cannot be measured: a date with a month, a time of day, a version such as 3.11.2."""
    unit: str = ""
    """A currency sign or "%". Units that are words stay in the text around the quantity."""
    date: tuple[int, int, int] | None = None
    """Year, month and day, with 0 for a part not given. A bare 1990 has both a value and a date."""

    def covers(self, other: "Quantity") -> bool:
        """Whether this is the other, perhaps told less exactly: 2 billion covers 2.04 billion, 1990 covers May 1990."""
        if self.date and other.date:
            return all(mine in (0, theirs) for mine, theirs in zip(self.date, other.date, strict=True))
        if self.value is None or other.value is None:
            return self.key == other.key
        if self.unit and other.unit and self.unit != other.unit:
            return False
        written = self.value if abs(self.value) < 100 else self.value.normalize()  # the 0 of 30 is no sign of rounding
        last_place = Decimal(10) ** int(written.as_tuple().exponent)
        return abs(self.value - other.value) <= min(last_place / 2, abs(self.value) / 20)


def find_quantities(text: str, language: Language) -> list[Quantity]:
    """Every number and date, in order. Digits inside a name, as in "A380", are not numbers."""
    return _reader(language.code).read(text)


def _any_of(words: Iterable[str]) -> str:
    return "|".join(map(re.escape, sorted(words, key=len, reverse=True))) or "(?!)"


class _Reader:
    def __init__(self, code: str) -> None:
        self.numbers, self.scales, self.months = number_words(code), scale_words(code), month_names(code)
        self.decimal_mark = "." if code in DECIMAL_POINT_LANGUAGES else ","
        month, year = rf"(?:{_any_of(self.months)})(?!{_LETTER})", r"[12]\d{3}(?!\d)"
        day = r"[0-3]?\d(?!\d|[.,:]\d)(?:st|nd|rd|th)?"
        han_scales = "".join(word for word in self.scales if len(word) == 1 and re.match(f"[{_HAN}]", word))
        scale = rf"(?:{_any_of(self.scales)})(?:(?<=[{_HAN}])|(?!{_LETTER}))"
        han = rf"[一二两三四五六七八九十][{_HAN_DIGITS}两十{han_scales}]{{1,24}}" if han_scales else "(?!)"
        compound = (
            rf"(?:\d{{1,4}}[{han_scales}]{{1,2}}){{1,4}}\d{{1,4}}(?![\d.])[{han_scales}]{{0,2}}"
            if han_scales
            else "(?!)"
        )
        self.scale = re.compile(scale)
        self.pattern = re.compile(
            rf"""(?<!{_LETTER})(?<!\d)(?=[\w{_CURRENCIES}.-])(?:
              (?=\d)(?:
                (?P<y1>{year})(?:-(?P<m1>[01]\d)-(?P<d1>[0-3]\d)(?!\d)
                  |\ ?[年년](?:\ ?(?P<m2>1?\d)\ ?[月월](?:\ ?(?P<d2>[0-3]?\d)\ ?[日号일])?)?)
                | (?P<d3>[0-3]?\d)\.(?P<m3>[01]?\d)\.(?P<y3>{year})
                | (?P<d4>{day})\.?\ (?:of\ |de\ )?(?P<m4>{month})(?:\.?\ ?,?\ (?:de\ )?(?P<y4>{year}))?
                | (?P<code>\d+(?:[:/]\d+)+))
              | (?P<m5>{month})\.?\ (?=\d)(?:(?P<d5>{day})(?:\ ?,?\ (?P<y5>{year}))?|(?P<y6>{year}))
              | (?P<minus>(?<![^\s(:])-)?(?:(?P<currency>[{_CURRENCIES}])\ ?)?
                (?: (?P<han>{compound}|{han})
                  | (?P<digits>\d{{1,3}}(?:\ \d{{3}}(?!\d))+(?:[.,]\d+)?|(?:(?<![\w.])\.)?\d+(?:[.,]\d+)*)
                  | (?P<word>{_any_of(self.numbers)})(?!\w))
                (?P<scales>(?:\ ?{scale}){{0,3}})(?(currency)(?P<short>[mb](?!\w))?)
                (?:\ ?(?P<percent>%|(?:{_any_of(PERCENT)})(?!{_LETTER}))|\ ?(?P<sign>[{_CURRENCIES}])(?!\ ?\d))?
            )""",
            re.VERBOSE,
        )

    def read(self, text: str) -> list[Quantity]:
        plain = (text if text.isascii() else text.translate(_PLAIN)).lower()
        found = []
        for match in self.pattern.finditer(plain):
            start, end = match.span()
            place = Quantity(text[start:end], start, end, match[0])
            if match["scales"] is None:
                found.append(place if match["code"] else self._date(place, match))
            elif match["scales"] or match["percent"] or self.numbers.get(match["word"]) != 1:  # "one" is a pronoun too
                found.append(self._amount(place, match))
        return found

    def _date(self, place: Quantity, match: re.Match[str]) -> Quantity:
        parts = {name[0]: part for name, part in match.groupdict().items() if part}
        year, day = int(parts.get("y", 0)), int(parts.get("d", "0").rstrip("stndrh"))
        month = self.months.get(parts.get("m", "")) or int(parts.get("m", 0))
        if not month:
            return place._replace(key=str(year), value=Decimal(year), date=(year, 0, 0))
        return place._replace(key=f"{year}-{month}-{day}", date=(year, month, day))

    def _amount(self, place: Quantity, match: re.Match[str]) -> Quantity:
        digits = match["digits"]
        if digits:
            value = self._decimal(digits)
        else:
            value = Decimal(self.numbers[match["word"]] if match["word"] else self._han(match["han"]))
        if value is None:
            return place
        if match[0] == digits:  # trailing zeros stay, since 3.10 and 3.1 may be versions
            is_year = len(digits) == 4 and digits.isdigit() and int(digits) in _YEARS
            return Quantity(*place[:3], str(value), value, "", (int(digits), 0, 0) if is_year else None)
        for word in self.scale.findall(match["scales"]):
            value *= self.scales[word]
        value *= _MONEY_SCALES.get(match["short"], 1) * (-1 if match["minus"] else 1)
        unit = "%" if match["percent"] else match["currency"] or match["sign"] or ""
        return Quantity(*place[:3], f"{value.normalize():f}{unit}", value, unit)

    def _decimal(self, digits: str) -> Decimal | None:
        if len(digits) > _MAX_DIGITS:
            return None
        if digits.isdigit():
            return Decimal(digits)
        *groups, last = re.split("[., ]", digits)
        *marks, mark = re.findall("[., ]", digits)
        # Three digits after a lone mark are the one case that only the language can settle.
        grouping = len(last) == 3 and groups[0].strip("0") and (mark in marks if marks else mark != self.decimal_mark)
        if mark == " " or (grouping and all(len(group) in (2, 3) for group in groups[1:])):
            return Decimal("".join(groups) + last)
        return None if mark in marks else Decimal(f"{''.join(groups)}.{last}")

    def _han(self, numeral: str) -> int:
        """四十二亿 and 1億2000万: a scale multiplies everything before it that is smaller."""
        parts: list[int] = []
        digits = 0
        for char in numeral:
            scale = 10 if char == "十" else self.scales.get(char)
            if scale is None:
                digits = digits * 10 + int(unicodedata.numeric(char, 2))  # 两 has no value in older Unicode data
                continue
            while parts and parts[-1] < scale:
                digits += parts.pop()
            parts.append((digits or 1) * scale)
            digits = 0
        return sum(parts) + digits


_reader = cache(_Reader)
