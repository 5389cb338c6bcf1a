"""From a ROM to a verified run, as the reference tells an author to go."""

import pytest
from PIL import Image

from support.cartridges import CARTRIDGES


@pytest.mark.heavy
def test_a_new_file_is_watched_played_and_verified(cli):
    cartridge = CARTRIDGES["gb"]
    cartridge.write(cli.folder)
    cli("game", "new", "my.toml", "--rom", "tiny.gb")
    file = cli.folder / "my.toml"
    file.write_text(file.read_text().replace("{ value = 0 }", f"{{ address = {cartridge.presses} }}"))

    watched = cli.json("game", "fields", "my.toml", "--press", "a none:5 b a+left:2", "--picture", "now.png")
    (cli.folder / "tiny.gb").rename(cli.folder / "moved.gb")
    words = ("my.toml", "--model", "baseline:random", "--max-turns", 30, "--run-id", "mine")
    refusal = cli("run", *words, code=2).stderr
    card = cli.json("run", *words, "--game-option", "rom=moved.gb")

    assert watched["values"] == {"points": 2}
    assert Image.open(cli.folder / "now.png").size == (160, 144)
    assert "--game-option rom=PATH" in refusal
    presses = [
        event
        for event in cli.events("mine")
        if event["kind"] == "controls.held" and '"a"' in str(event).replace("'", '"')
    ]
    assert (card["valid"], card["score"]) == (True, len(presses))
    assert presses
    assert "frames were compared" in cli("verify", "mine").stdout
