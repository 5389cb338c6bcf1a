import re

import msgspec

from longplay.producers.backends.tomlgame import definition
from support.cli import ROOT


def test_the_reference_has_every_key():
    page = (ROOT / "docs/reference/game-file.md").read_text(encoding="utf-8")
    documented = set(re.findall(r"\w+", " ".join(re.findall(r"`([^`\n]+)`", page))))
    shapes = [one for one in vars(definition).values() if isinstance(one, msgspec.StructMeta)]

    keys = {key for shape in shapes if shape is not msgspec.Struct for key in shape.__struct_encode_fields__}

    assert len(keys) > 100
    assert keys - documented == set()
