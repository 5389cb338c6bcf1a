import pytest

from longplay.consumers.notify.channel import channels
from longplay.schemas.errors import UsageError

URL = "json://127.0.0.1/hook"  # Nothing is sent to it.


@pytest.mark.parametrize(
    "url", ["word", "json://", "json://[", "https://127.0.0.1/hook", "json://a:b:c/\udcff"]
)
def test_a_bad_url_is_named_by_its_place(url):
    with pytest.raises(UsageError, match="URL 2 is not"):
        channels([f"{URL} {url}"])


def test_urls_are_split_only_between_urls():
    assert len(channels([f"{URL}/1,{URL}/2, {URL}/3?a=b,c\n{URL}/1"])) == 3
