from longplay.producers.backends.desktop.signature import Signature


def test_a_wildcard_matches_any_byte_and_matches_may_overlap():
    assert list(Signature.parse("2E ?? 2E").offsets(b"x.\n.\0.ax")) == [1, 3]
