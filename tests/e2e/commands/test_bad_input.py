"""Bad input gets one line with the fix, and changes nothing."""

from support.cli import TOY

IDLE = ("run", TOY, "--model", "baseline:idle")
CASES = [
    (("run", "opentdd", "--model", "baseline:idle"), "Did you mean 'openttd'?"),
    (("run", "missing.toml", "--model", "baseline:idle"), "missing.toml"),
    (("run", "trek"), "Add --model"),
    (("run", "trek", "--model", "gpt"), "openai:NAME"),
    (("run", "trek", "--model", "baseline:clever"), "baseline:script"),
    (("run", "trek", "--model", "openai:gpt-5"), "OPENAI_API_KEY"),
    (("run", "trek", "--model", "chat:local"), "--base-url"),
    (("run", "trek", "--model", "baseline:idle", "--game-seconds", "5"), "--max-turns"),
    (
        ("run", "trek", "--model", "chat:x", "--base-url", "http://127.0.0.1:9/v1", "--max-cost", "1"),
        "--price",
    ),
    ((*IDLE, "--scenario", "moon"), "Choose from: mine"),
    ((*IDLE, "--run-id", "a.b"), "letters, digits"),
    ((*IDLE, "--run-id", "*"), "letters, digits"),
    ((*IDLE, "--run-id", "toy"), "Choose another --run-id"),
    ((*IDLE, "--max-turns", "0"), "max_turns"),
    ((*IDLE, "--max-turns", "many"), "--max-turns"),
    ((*IDLE, "--game-seconds", "nan"), "game_seconds"),
    ((*IDLE, "--context-tokens", "100"), "Use --context-tokens"),
    ((*IDLE, "--price", "cheap"), "IN,OUT"),
    ((*IDLE, "--rule", "max_turn=1"), "Did you mean 'max_turns'?"),
    ((*IDLE, "--prompt", "nope"), "Unknown prompt"),
    ((*IDLE, "--config", "none.toml"), "Check the path"),
    ((*IDLE, "--host", "attic"), "longplay host"),
    (("score", "nope"), "longplay runs"),
    (("events", "a/b"), "letters, digits"),
    (("resume", "nope"), "longplay runs"),
    (("stop", ">"), "letters, digits"),
    (("context", "toy", "--turn", "9"), "from 1 to 3"),
    (("sql", "SELEC 1"), "SELEC"),
    (("replay", "toy", "--projection", "nope"), "FILE.py:CLASS"),
    (("export", "toy", "-o", "no/folder/x"), "folder that exists"),
    (("import", "none.longplay"), "longplay export"),
    (("broker", "--listen", "0.0.0.0:4222"), "--tls-cert"),
    (("sql", " "), "FROM runs"),
    (("export", "toy", "-o", "notes.txt"), "not an export"),
    ((*IDLE, "--reasoning-effort", "\udcff"), "not UTF-8"),
    ((*IDLE, "--context-tokens", "9" * 400), "context_tokens"),
    (("frobnicate",), "--help"),
]


def test_each_mistake_gets_one_line_with_the_fix_and_stores_nothing(past, subtests, monkeypatch):
    before = past.json("sql", "SELECT max(seq) FROM events"), sorted((past.home / "runs").iterdir())
    (past.folder / "notes.txt").write_text("Mine.")
    monkeypatch.delitem(past.env, "OPENAI_API_KEY")

    for words, fix in CASES:
        with subtests.test(ascii(words)[:100]):
            done = past(*words, code=2)
            assert (done.stdout, len(done.stderr.splitlines())) == ("", 1), done.stderr
            assert fix in done.stderr

    assert (past.json("sql", "SELECT max(seq) FROM events"), sorted((past.home / "runs").iterdir())) == before
