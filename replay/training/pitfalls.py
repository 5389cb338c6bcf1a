"""What common training tools get wrong with a dataset, which its format cannot prevent."""

from collections.abc import Iterator

from longplay.replay.training.writing import Counts, RowForm

_LABELS = "use the labels of `longplay manual training-data`"


def warnings(counts: Counts, form: RowForm, has_one_type: bool) -> Iterator[str]:
    """A sentence or two for each that applies. `has_one_type`: the test file fits the train file's types."""
    if counts.context_only and not form.per_turn:
        yield (
            f"Rows hold {replies(counts.context_only)} with a weight of 0: undone, malformed, inherited, or "
            "repeated after a cut. TRL's SFTTrainer and apply_chat_template ignore weights, so a model would "
            f"learn these too. Add --per-turn, or {_LABELS}."
        )
    if counts.early_reasoning:
        yield (
            f"Some templates, such as Qwen3's, would drop the reasoning of {replies(counts.early_reasoning)} "
            f"from a whole row. Add --per-turn, or {_LABELS}."
        )
    if counts.lost_reasoning:
        yield (
            f"The reasoning of {replies(counts.lost_reasoning)} is left out, as later requests lacked it. "
            "--per-turn keeps it."
        )
    if counts.with_decimals:
        yield (
            f"The arguments of {replies(counts.with_decimals)} hold decimals, which `datasets` may change, "
            f"as 0.3 to 0.30000000000000004. Read the rows with `json`, or {_LABELS}."
        )
    if not has_one_type:
        yield "Load each file on its own: `datasets` would force the first one's column types on the second."


def replies(count: int) -> str:
    return "1 reply" if count == 1 else f"{count:,} replies"
