"""Agent programs in the files of a series and of the queue, and before the doctor."""

import asyncio
import sys

import msgspec
import pytest

from longplay.broker.log import connect
from longplay.ops.config import settings
from longplay.ops.doctor import model_check
from longplay.ops.queue import config
from longplay.ops.series import file
from longplay.ops.series.definition import plan_series
from longplay.schemas.errors import UsageError
from longplay.schemas.events import Order, SeriesLimits
from stand_ins.model_server import ModelServer
from support.cli import TOY

URL = "http://127.0.0.1:9/v1"
MINE = f"agent:{sys.executable} mine.py"


@pytest.fixture
def check(broker, tmp_path):
    async def main(text):
        (tmp_path / "mine.py").touch()
        (path := tmp_path / "duel.toml").write_text(f'game = "{TOY}"\nidle = false\n{text}')
        async with connect(broker) as log:
            plan = await plan_series(log, file.load(path, {}))
        plan.limits(SeriesLimits())
        return plan

    return lambda text: asyncio.run(main(text))


def test_a_shared_setting_goes_to_the_players_that_can_take_it(check):
    plan = check(f"""
        models = ["chat:a", "{MINE}", {{ name = "{MINE}", label = "metered", agent_model = "chat:b" }}]
        temperature = 0.5
        fallback = {{ name = "chat:c", base_url = "{URL}" }}
        [model]
        base_url = "{URL}"
        price = "0,0"
    """)

    starts = {label: cell.start for (label, _, _), cell in plan.cells.items()}
    own_loop, plain, metered = starts.values()
    assert list(starts) == ["chat:a", "agent:python mine.py", "metered"]
    assert (own_loop.model.temperature, own_loop.fallback.name) == (0.5, "chat:c")
    assert (plain.model.temperature, plain.model.base_url, plain.model.is_free) == (None, None, False)
    assert (metered.model.label, metered.model.base_url, metered.fallback) == (
        "agent:metered with chat:b",
        URL,
        None,
    )
    assert "/" not in msgspec.json.encode(plan.definition).decode()


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ('models = ["agent:"]', "No command is given"),
        ('models = ["agent:sh other.py"]', "names other.py, which is not in"),
        (f'models = ["{MINE}"]\nepisodes = 2', "Use `repeats`"),
        (f'models = ["{MINE}", "baseline:script"]\ntemperature = 1', "Set temperature there"),
        (f'models = ["baseline:script", {{ name = "{MINE}", temperature = 1 }}]', "Set temperature there"),
        (f'models = ["{MINE}"]\nmax_cost = 1', "A cap needs the meter"),
        (
            f'model = "{MINE}"\nagent_model = "chat:b"\nbase_url = "{URL}"\nmax_cost = 1',
            "none is known for chat:b",
        ),
    ],
)
def test_a_series_that_an_agent_cannot_play_is_refused(check, text, said):
    with pytest.raises(UsageError, match=said):
        check(text)


def queue_with(folder, model):
    (path := folder / "queue.toml").write_text(
        f"caps.max_cost = 1\ngames.toy = '{TOY}'\nmodels.mine = {model}"
    )
    return config.load(path)


def test_the_queue_names_an_agent_as_it_offers_it(tmp_path):
    queue = queue_with(tmp_path, f'{{ name = "{MINE}", agent_model = "anthropic:claude-sonnet-5-5" }}')

    chosen = queue.settings_for(Order(game="toy", model="mine", prompt="default", max_cost=1))

    assert chosen.model.label == "agent:mine with anthropic:claude-sonnet-5-5"


@pytest.mark.parametrize(
    ("model", "said"),
    [
        ('{ name = "agent:", price = "0,0" }', "No command is given"),
        ('"agent:mine"', "A cap needs the meter"),
        ('{ name = "agent:mine", agent_model = "openai:unlisted" }', "none is known for openai:unlisted"),
    ],
)
def test_the_queue_refuses_an_agent_that_it_could_not_start_or_cap(tmp_path, model, said):
    with pytest.raises(UsageError, match=rf"\[models.mine\]: .*{said}"):
        queue_with(tmp_path, model)


@pytest.mark.parametrize(
    ("flags", "states"),
    [
        ({"model": "agent:no-such-program"}, {"agent": "missing", "sandbox": "ok"}),
        ({"model": "agent:sh"}, {"agent": "ok", "sandbox": "ok", "meter": "note"}),
        ({"model": "agent:sh", "max_cost": 1}, {"agent": "ok", "sandbox": "ok", "meter": "missing"}),
    ],
)
def test_the_doctor_checks_an_agent_without_starting_it(flags, states):
    checks = asyncio.run(model_check.examine(settings.load(None, flags)))

    assert {check.name: check.state for check in checks} == states


def test_the_doctor_tries_the_model_behind_the_meter(monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "sk-not-the-servers")
    with ModelServer([]) as server:
        flags = {"model": "agent:sh", "agent_model": "openai:x", "base_url": server.base_url("openai")}
        checks = asyncio.run(model_check.examine(settings.load(None, flags)))

    states = {check.name: check.state for check in checks}
    assert (states["agent"], states["key"], states["price"], "window" in states) == (
        "ok",
        "missing",
        "note",
        False,
    )
