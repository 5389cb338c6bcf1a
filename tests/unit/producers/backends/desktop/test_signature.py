from longplay.producers.backends.desktop import signature


def test_a_wildcard_matches_any_byte_and_matches_may_overlap():
    assert list(signature.offsets(signature.parse("2E ?? 2E"), b"x.\n.\0.ax")) == [1, 3]
