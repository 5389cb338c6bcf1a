"""The `datasets` library loads a dataset, and real chat templates render it, as the guide says.

The tokenizers come from Hugging Face, and the templates with tools from TRL. That is installed into the
user's cache folder without its dependencies, since those include PyTorch.
"""

import functools
import importlib.util
import itertools
import json
import runpy
import shutil
import subprocess
import sys
from pathlib import Path

import platformdirs
import pytest

from stand_ins.model_server import ModelServer, Say
from support.cli import TOY, Cli
from support.manual import PAGES, write_files
from support.training import rows_in

pytestmark = [pytest.mark.heavy, pytest.mark.timeout(900)]
TRL = "1.21.0"


@pytest.fixture(scope="module")
def trl():
    folder = platformdirs.user_cache_path("longplay-tests") / f"trl-{TRL}"
    if not (folder / "trl").is_dir():
        install = ["install", "-q", "--no-deps", "--no-compile", "--target", folder, f"trl=={TRL}"]
        subprocess.run([sys.executable, "-m", "pip", *install], check=True)
    return folder / "trl"


@pytest.fixture(scope="module")
def data_utils(trl):
    spec = importlib.util.spec_from_file_location("data_utils", trl / "data_utils.py")
    spec.loader.exec_module(module := importlib.util.module_from_spec(spec))
    return module


@pytest.fixture(scope="module")
def tokenizer():
    from transformers import AutoTokenizer

    return AutoTokenizer.from_pretrained("HuggingFaceTB/SmolLM2-135M-Instruct")


@pytest.fixture(scope="module")
def played(tmp_path_factory):
    """A home with Trek and Crafter by baselines, and the toy game by a model that reasons."""
    cli, numbers = Cli(tmp_path_factory.mktemp("played")), itertools.count()

    def script(received):
        number = next(numbers)
        dig = {"gold": 10**30} if number == 3 else {"mark": "2020-01-01", "gold": number}
        if received.model == "blind":
            return Say("", [("dig", {}), ("wait", {"seconds": 0.3})], f"Thought {number}.")
        return Say("42" if number % 2 else "", [("dig", dig), ("observe", {})], f"Thought {number}.")

    cli(
        "run",
        "trek",
        "--model",
        "baseline:script",
        "--seed",
        2,
        "--run-id",
        "trek",
        "--rule",
        "max_messages=60",
    )
    cli("run", "trek", "--model", "baseline:script", "--seed", 4, "--max-turns", 3, "--run-id", "short")
    cli("run", "crafter", "--model", "baseline:random", "--seed", 1, "--max-turns", 24, "--run-id", "crafter")
    with ModelServer(script) as server:
        model = [
            "--model",
            "chat:stand-in",
            "--base-url",
            server.base_url("chat"),
            "--rule",
            "prepare_tries=0",
        ]
        cli("run", TOY, *model, "--seed", 3, "--max-turns", 4, "--run-id", "toy")
        model[1] = "chat:blind"
        cli("run", TOY, *model, "--no-vision", "--seed", 5, "--max-turns", 4, "--run-id", "blind")
    yield cli
    cli.close()


@pytest.fixture
def load(played, tmp_path, monkeypatch):
    """Writes a dataset, moves its folder, and loads it there by the guide's code."""
    import datasets

    def run(*words):
        (made := tmp_path / "made").mkdir()
        played("dataset", *words, "-o", made / "play.jsonl")
        shutil.move(made, moved := tmp_path / "moved")
        monkeypatch.chdir(moved)
        monkeypatch.setattr(datasets.config, "HF_DATASETS_CACHE", tmp_path / "cache")
        write_files(PAGES["docs/guide/training-data.md"], moved)
        return runpy.run_path("load.py")["rows"]

    return run


def template(trl, name):
    return (trl / "chat_templates" / f"{name}.jinja").read_text(encoding="utf-8")


def calls_in(messages):
    return [call["function"] for message in messages for call in message.get("tool_calls", ())]


def test_text_rows_load_unchanged_and_templates_show_their_tools_and_calls(load, tokenizer, trl):
    rows = load("trek", "crafter", "--no-pictures")

    assert list(rows) == rows_in("play.jsonl")
    assert set(rows["game"]) == {"trek", "crafter"}
    for row, name in itertools.product(rows, ("qwen3", "qwen2_5", "glm4moe", "qwen3_coder")):
        text = tokenizer.apply_chat_template(
            row["messages"], tools=row["tools"], chat_template=template(trl, name), tokenize=False
        )
        assert all(tool["function"]["description"][:20] in text for tool in row["tools"]), name
        assert all(message["content"].strip() in text for message in row["messages"]), name
        assert text.count("</tool_call>") > len(calls_in(row["messages"])) > 0, name
        if name == "qwen3":
            assert all(f"<tool_call>\n{json.dumps(call)}" in text for call in calls_in(row["messages"]))
    assert "Klingon" in tokenizer.apply_chat_template(rows[0]["messages"], tokenize=False)


def test_pictures_decode_after_a_move_and_vision_templates_render_them(load, tokenizer, trl, data_utils):
    from transformers import AutoProcessor

    rows = load("trek", "short", "crafter", "toy")
    processor = AutoProcessor.from_pretrained("HuggingFaceTB/SmolVLM-256M-Instruct", do_image_splitting=False)

    assert [row["messages"] for row in rows] == [row["messages"] for row in rows_in("play.jsonl")]
    assert {(row["game"], bool(row["images"])) for row in rows} == {
        ("trek", False),
        ("crafter", True),
        ("toy", True),
    }
    for row in rows:
        messages = data_utils.prepare_multimodal_messages(row["messages"], row["images"])
        text = tokenizer.apply_chat_template(
            messages, tools=row["tools"], chat_template=template(trl, "qwen3_vl"), tokenize=False
        )
        assert text.count("<|image_pad|>") == len(row["images"])
        assert all(json.dumps(tool, ensure_ascii=False) in text for tool in row["tools"])
        assert all(json.dumps(call) in text for call in calls_in(messages))
        assert all(part.get("text", "") in text for message in messages for part in message["content"])
        if row["game"] == "toy":
            inputs = processor.apply_chat_template(
                messages, tokenize=True, return_dict=True, return_tensors="np"
            )
            assert inputs["pixel_values"].shape[1] == len(row["images"]) > 1
            assert row["images"][0].size == (640, 400)


@pytest.mark.parametrize("name", ["qwen2_5", "qwen3", "qwen3_5_think", "glm4moe"])
@pytest.mark.parametrize("run", ["trek", "blind"])
def test_the_guides_labels_put_each_reply_once_after_what_the_template_shows_in_play(
    load, played, tokenizer, trl, monkeypatch, name, run
):
    """In play, a template renders each request on its own, and Qwen3's then drops earlier reasoning."""
    load(run)
    played("dataset", run, "--per-turn", "-o", turns := Path.cwd() / "turns.jsonl")
    labelled = runpy.run_path("labels.py")["labelled"]
    monkeypatch.setattr(tokenizer, "chat_template", template(trl, name))

    learned = []
    for line in Path("play.jsonl").read_text(encoding="utf-8").splitlines():
        for example in labelled(line, tokenizer):
            ids, at = example["input_ids"], 0
            for is_told, labels in itertools.groupby(example["labels"], lambda label: label == -100):
                reply = list(labels)
                if not is_told:
                    learned.append((tokenizer.decode(ids[:at]), tokenizer.decode(reply)))
                at += len(reply)

    in_play = []
    for row in rows_in(turns):
        render = functools.partial(tokenizer.apply_chat_template, tools=row["tools"], tokenize=False)
        seen = render(row["prompt"], add_generation_prompt=True)
        in_play.append((seen, render(row["prompt"] + row["completion"]).removeprefix(seen)))
    assert sorted(learned) == sorted(in_play)
    if run == "blind":
        assert all("0.3" in reply and "0.30" not in reply for _, reply in learned)
        assert all(("Thought" in reply) == (name != "qwen2_5") for _, reply in learned)


def test_the_summary_names_what_qwens_template_and_the_library_really_change(load, played, tokenizer, trl):
    (row,) = load("blind")
    text = tokenizer.apply_chat_template(
        row["messages"], tools=row["tools"], chat_template=template(trl, "qwen3"), tokenize=False
    )

    said = played("dataset", "blind", "-o", Path.cwd() / "again.jsonl").stdout

    dropped = len(row["turns"]) - text.count("Thought")
    assert dropped > 1 and f"would drop the reasoning of {dropped} replies" in said
    assert "0.30000000000000004" in text and f"of {len(row['turns'])} replies hold decimals" in said


def test_trl_takes_per_turn_rows(load, tokenizer, trl, data_utils, monkeypatch):
    rows = load("toy", "trek", "--per-turn")
    monkeypatch.setattr(tokenizer, "chat_template", template(trl, "qwen3_5_think"))

    for row in rows.select(range(8)):
        texts = data_utils.apply_chat_template(row, tokenizer, row["tools"])

        assert "<tools>" in texts["prompt"]
        assert texts["completion"].count("<tool_call>") == len(calls_in(row["completion"]))
        assert ("Thought" in texts["completion"]) == (row["game"] == "toy")


@pytest.mark.parametrize("form", [(), ("--per-turn",)])
def test_a_game_that_first_comes_after_many_rows_of_another_still_loads(played, tmp_path, form):
    """The library infers its types from the first block that it reads, which is made smaller here."""
    import datasets

    played("dataset", "trek", "crafter", "toy", *form, "-o", path := tmp_path / "play.jsonl")
    written = rows_in(path)
    options = {"chunksize": 100_000, "split": "train", "cache_dir": tmp_path / "cache"}
    in_order = tmp_path / "in-order.jsonl"
    in_order.write_text(
        "".join(json.dumps(row) + "\n" for row in sorted(written, key=lambda r: r["run"] != "trek"))
    )

    assert list(datasets.load_dataset("json", data_files=str(path), **options)) == written
    with pytest.raises(datasets.exceptions.DatasetGenerationError):
        datasets.load_dataset("json", data_files=str(in_order), **options)


@pytest.mark.parametrize(("seed", "apart"), [(4, False), (3, True)])
def test_the_summary_says_whether_the_files_of_a_split_load_together(played, tmp_path, seed, apart):
    import datasets

    runs = "trek", "short", "crafter", "toy"
    made = played.json("dataset", *runs, "--test-seed", seed, "-o", tmp_path / "play.jsonl")
    paths = {side: str(tmp_path / f"play.{side}.jsonl") for side in ("train", "test")}
    options = {"cache_dir": tmp_path / "cache"}

    together = datasets.load_dataset("json", data_files=paths, **options)["test"]
    alone = datasets.load_dataset("json", data_files=paths["test"], **options)["train"]

    assert list(alone) == rows_in(paths["test"])
    assert ("Load each file on its own" in str(made["warnings"])) == apart == (list(together) != list(alone))
