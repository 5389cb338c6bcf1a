"""Text from users' files."""

import pytest

from longplay.schemas.text import from_file


@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"], ids=repr)
@pytest.mark.parametrize("encoding", ["utf-8", "utf-16-le", "utf-16-be"])
def test_a_file_reads_the_same_however_an_editor_saved_it(encoding, line_end):
    text = "name = 'Zoë 😀'\nseed = 7\n"

    assert from_file(("\ufeff" + text.replace("\n", line_end)).encode(encoding)) == text


@pytest.mark.parametrize("text", ["", "a", "é\n"])
def test_plain_utf_8_needs_no_mark(text):
    assert from_file(text.encode()) == text


def test_another_encoding_is_refused_with_the_place_of_the_first_bad_byte():
    with pytest.raises(UnicodeDecodeError) as refusal:
        from_file("name = 'Zoë'".encode("cp1252"))

    assert refusal.value.start == 10
