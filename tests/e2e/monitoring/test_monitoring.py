"""What `longplay monitoring` writes, against Debian's Prometheus and NATS. Nothing starts Grafana."""

import asyncio
import contextlib
import itertools
import json
import math
import os
import re
import shutil
import subprocess
import sys
import time
import urllib.parse
import urllib.request
from pathlib import Path

import pytest
import yaml

import longplay
from longplay.broker.connection import Address
from longplay.broker.log import connect
from longplay.broker.server.embedded import find_server
from longplay.consumers.metrics.families import FAMILIES
from longplay.ops.cli.commands.monitoring import monitoring
from longplay.ops.monitoring import dashboards
from longplay.schemas.errors import UsageError
from stand_ins.model_server import Hang, ModelServer
from support.cli import TOY, wait_for
from support.runs import calls, wait
from support.servers import free_port


@pytest.fixture
def stack(tmp_path):
    monitoring(folder := tmp_path / "stack")
    return folder


def load(path):
    return yaml.safe_load(path.read_text())


def program(name):
    found = shutil.which(name, path=f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}")
    assert found, f"{name} is missing. Run ./dev setup."
    return found


def check(name, *words, **options):
    done = subprocess.run([program(name), *words], capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr


def mounted(stack, service, path):
    """Where a path inside a service's container is outside it."""
    for volume in load(stack / "compose.yaml")["services"][service]["volumes"]:
        outside, inside = volume.split(":")[:2]
        if Path(path).is_relative_to(inside):
            outside = outside if outside.startswith(".") else f"volumes/{outside}"
            return stack / outside / Path(path).relative_to(inside)
    raise AssertionError(f"{service} has no volume for {path}")


def replace_in(path, old, new):
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new))


@contextlib.contextmanager
def serving(command, log, ready, **options):
    with log.open("w") as file, subprocess.Popen(command, stderr=file, **options) as process:
        try:
            wait_for(lambda: ready in log.read_text() or process.poll() is not None)
            assert process.poll() is None, log.read_text()
            yield
        finally:
            process.kill()


@contextlib.contextmanager
def prometheus(stack, target):
    """With the compose file's own flags and settings, on a free port and in a hurry. Gives its API."""
    address, flags = f"127.0.0.1:{free_port()}", []
    for flag in load(stack / "compose.yaml")["services"]["prometheus"]["command"]:
        name, _, value = flag.partition("=")
        value = mounted(stack, "prometheus", value) if value.startswith("/") else value
        flags.append(f"{name}={address if name == '--web.listen-address' else value}")
    replace_in(stack / "prometheus/prometheus.yml", "127.0.0.1:4317", target)
    replace_in(stack / "prometheus/prometheus.yml", "_interval: 10s", "_interval: 1s")

    def api(path, **query):
        with urllib.request.urlopen(
            f"http://{address}/api/v1/{path}?{urllib.parse.urlencode(query)}"
        ) as reply:
            return json.load(reply)["data"]

    with serving([program("prometheus"), *flags], stack / "prometheus.log", "Server is ready"):
        yield api


def queries(stack):
    values = {"$__rate_interval": "40s", "$run": "real", "$game": ".*", "$model": ".*"}
    for file in (stack / "grafana/dashboards").iterdir():
        for panel in json.loads(file.read_text())["panels"]:
            for target in panel["targets"]:
                yield (
                    f"{file.name}: {panel['title']}",
                    re.sub(r"\$\w+", lambda m: values[m[0]], target["expr"]),
                )


def test_prometheus_scrapes_a_real_run_and_every_panel_has_data(cli, stack):
    serve = cli.start("serve", "--port", 0)
    url = wait_for(lambda: serve.out.read_text().strip())
    turns = [calls("dig", "invented", wait(8)), Hang(then=calls(wait(8))), Hang()]
    futile = calls(*[("dig", {"gold": 0})] * 8)  # A watchdog's alert, which then stands.
    script = [calls(text="BEGIN"), turns[0], turns[1], futile, turns[2]]
    with ModelServer(script) as model, prometheus(stack, urllib.parse.urlsplit(url).netloc) as api:
        cli.start(
            *("run", TOY, "--run-id", "real", "--model", "anthropic:stand-in", "--price", "3,15"),
            *("--base-url", model.base_url("anthropic")),
            *("--game-option", 'milestones={Some = "gold > 0", Much = "gold > 1000"}'),
        )

        def value(query):
            numbers = [float(one["value"][1]) for one in api("query", query=query)["result"]]
            return [number for number in numbers if math.isfinite(number)]

        wait_for(lambda: value("longplay_run_turns_total == 1"))  # A rate needs a look before the last turns.
        turns[1].event.set()
        waiting, deadline = list(queries(stack)), time.monotonic() + 120
        assert len(waiting) > 40
        while waiting := [(title, query) for title, query in waiting if not value(query)]:
            assert time.monotonic() < deadline, f"No data for: {waiting}"
            time.sleep(0.1)

        wait_for(lambda: value("longplay_run_turns_total == 3"))
        assert value("longplay_run_score") == [10]
        assert value("longplay_run_milestones") == [1]
        assert value('longplay_tool_calls_total{tool="other", status="invalid"}') == [1]
        assert value('longplay_tokens_total{kind="output"}') == [sum(one.output for one in model.delivered)]
        assert value("longplay_cost_usd_total") == [pytest.approx(cli.json("score", "real")["cost_usd"])]
        for board in dashboards.build().values():
            for metric, label in re.findall(r"label_values\((\w+), (\w+)\)", board):
                assert api(f"label/{label}/values", **{"match[]": metric})
        rules = [rule for group in api("rules")["groups"] for rule in group["rules"]]
        assert [rule["name"] for rule in rules if rule["health"] == "err"] == []
        used = {name for rule in rules for name in re.findall(r"longplay_\w+", rule["query"])}
        assert used <= set(api("label/__name__/values"))
        with longplay.play(TOY, agent="mine", home=cli.home, quiet=True):
            wait_for(lambda: value("longplay_run_agent_joins_total") == [1])
        with urllib.request.urlopen(urllib.parse.urljoin(url, "/metrics")) as reply:
            page = reply.read().decode()
    check("promtool", "check", "metrics", input=page)
    assert len(re.findall("^# TYPE", page, re.MULTILINE)) == len(FAMILIES)


def test_promtool_accepts_the_settings_and_every_alert_is_seen_to_fire(stack):
    folder = stack / "prometheus"
    check("promtool", "check", "config", folder / "prometheus.yml")
    check("promtool", "test", "rules", folder / "alerts.test.yml")
    alerts = {rule["alert"] for group in load(folder / "alerts.yml")["groups"] for rule in group["rules"]}
    cases = [case for test in load(folder / "alerts.test.yml")["tests"] for case in test["alert_rule_test"]]
    for fires in (True, False):
        assert {case["alertname"] for case in cases if ("exp_alerts" in case) == fires} == alerts


def test_the_compose_file_fits_its_schema(stack):
    check("check-jsonschema", "--builtin-schema", "vendor.compose-spec", stack / "compose.yaml")


def test_the_services_find_each_other_and_listen_on_loopback(stack):
    nats, prom, grafana = load(stack / "compose.yaml")["services"].values()
    assert (nats["ports"], prom["network_mode"], grafana["network_mode"]) == (
        ["127.0.0.1:4222:4222"],
        "host",
        "host",
    )
    assert grafana["environment"]["GF_SERVER_HTTP_ADDR"] == "127.0.0.1"
    provisioning = mounted(stack, "grafana", "/etc/grafana/provisioning")
    (source,) = load(provisioning / "datasources/longplay.yml")["datasources"]
    assert source["url"].replace("http://", "--web.listen-address=") in prom["command"]
    assert source["url"].startswith("http://127.0.0.1:")
    scrape = load(stack / "prometheus/prometheus.yml")["global"]["scrape_interval"]
    assert source["jsonData"]["timeInterval"] == scrape
    (provider,) = load(provisioning / "dashboards/longplay.yml")["providers"]
    folder = mounted(stack, "grafana", provider["options"]["path"])
    assert {file.name for file in folder.iterdir()} == dashboards.build().keys()
    assert mounted(
        stack, "grafana", grafana["environment"]["GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH"]
    ).exists()
    wanted = re.findall(r"\$\{(\w+)", (stack / "compose.yaml").read_text())
    assert all(f"{name}=" in (stack / ".env").read_text() for name in wanted)


def test_longplay_can_use_nats_as_the_compose_file_sets_it_up(stack):
    service, port = load(stack / "compose.yaml")["services"]["nats"], str(free_port())
    secrets = dict(line.split("=", 1) for line in (stack / ".env").read_text().splitlines())
    password = re.sub(r"\$\{(\w+).*\}", lambda m: secrets[m[1]], service["environment"]["NATS_PASSWORD"])
    config, (server, version) = mounted(stack, "nats", service["command"][1]), find_server()
    replace_in(config, "/data", str(mounted(stack, "nats", "/data")))
    if version < (2, 10):
        replace_in(config, "sync_interval", "#")

    async def limit():
        async with connect(Address(secrets["LONGPLAY_NATS_URL"].replace(":4222", f":{port}"))) as log:
            return (await log.usage())[1]

    command = [server, "--config", config, "--addr", "127.0.0.1", "--port", port]
    with serving(command, stack / "nats.log", "Server is ready", env={"NATS_PASSWORD": password}):
        assert asyncio.run(limit()) == 20 * 2**30


def test_the_dashboards_are_current_and_no_panels_overlap(stack):
    for name, text in dashboards.build().items():
        committed = (stack / "grafana/dashboards" / name).read_text()
        assert committed == text, "Run: python -m longplay.ops.monitoring.dashboards"
        places = [panel["gridPos"] for panel in json.loads(text)["panels"]]
        cells = [
            cell
            for at in places
            for cell in itertools.product(
                range(at["x"], at["x"] + at["w"]), range(at["y"], at["y"] + at["h"])
            )
        ]
        assert len(cells) == len(set(cells)) == 24 * (1 + max(y for _, y in cells))


def test_the_command_keeps_passwords_private_and_overwrites_nothing(stack):
    assert (stack / ".env").stat().st_mode & 0o777 == 0o600
    assert list(stack.rglob("*.py*")) == []
    with pytest.raises(UsageError, match="not an empty folder"):
        monitoring(stack)
