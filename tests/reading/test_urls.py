import pytest
from hypothesis import given
from hypothesis import strategies as st

from definable_research.core.urls import clean_url, url_key


@pytest.mark.parametrize(
    ("url", "clean"),
    [
        ("https://a.test/p?utm_source=x&id=a%20b&FBCLID=1#top", "https://a.test/p?id=a%20b"),
        ("https://user:secret@a.test/@me?gclid=1", "https://a.test/@me"),
        (' http://a.test/a b\n"<\x1b>/é ', "http://a.test/a%20b%0A%22%3C%1B%3E/é"),
    ],
)
def test_clean_url(url, clean):
    assert clean_url(url) == clean


def test_one_page_under_several_urls():
    assert url_key("http://WWW.a.test:80/caf%C3%A9/?b=2&a=1&utm_id=3#x") == url_key("https://a.test/café?a=1&b=2")


def test_different_pages_stay_different():
    urls = ["http://a.test/p", "http://a.test/P", "http://a.test/p?id=1", "http://a.test:81/p", "file:///p", "http://["]
    assert len(set(map(url_key, urls))) == len(urls)


@given(st.text(st.characters(exclude_categories=())))
def test_any_text_becomes_one_printable_word(text):
    url = clean_url(f"http://{text}")
    assert url.isprintable()
    assert " " not in url
    assert url_key(url) == url_key(f"http://{text}")
