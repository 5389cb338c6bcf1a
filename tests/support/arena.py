"""Writes CrusaderArena run folders, in the format that its source writes. No real run is at hand.

Its prices and totals are its own, so that they can disagree with the importer's.
"""

import base64
import hashlib
import io
import json
import uuid

from PIL import Image, ImageDraw

SELL = dict(
    zip(
        """wood_planks hops stone iron pitch wheat bread cheese meat apples ale flour
        bows crossbows spears pikes maces swords leather_armour metal_armour""".split(),  # noqa: SIM905
        (1, 8, 7, 23, 10, 8, 4, 4, 4, 4, 10, 10, 15, 30, 10, 18, 30, 30, 12, 30),
        strict=True,
    )
)
ARMS = list(SELL)[12:]
START_MS, START_TICK = 1_791_900_000_000, 5400


def screenshot(caption, form, size=(320, 180)):
    image, file = Image.new("RGB", (320, 180), (196, 164, 108)), io.BytesIO()
    ImageDraw.Draw(image).text((20, 80), caption, "black")
    image.resize(size).save(file, form)
    return file.getvalue()


class Arena:
    """One run, written as it is played. `finish` writes the files that sum it up."""

    def __init__(self, folder, published=False, arms=True, cost_first=False, **run):
        self.folder, self.published, self.arms, self.cost_first = folder, published, arms, cost_first
        folder.mkdir(parents=True)
        self.fields = {"id": str(uuid.uuid4())} | run
        self.run = f"arena-{self.fields['id']}"
        self.at, self.seconds, self.turns, self.tokens, self.cost, self.calls = START_MS, 0, 0, 0, 0, 0
        self.gold, self.goods = 1000, {"wood_planks": 41, "stone": 25}

    def emit(self, kind, /, **fields):
        self.at += 250
        self.write(json.dumps({"at": self.at, "event": {"type": kind, **fields}}) + "\n")

    def write(self, line):
        with (self.folder / "events.jsonl").open("a", encoding="utf-8") as file:
            file.write(line)

    def image(self, data=None):
        caption = f"A stand-in for the game at {self.seconds} s"
        if not self.published:
            data = data or screenshot(caption, "JPEG")
            return {"type": "image", "mimeType": "image/jpeg", "data": base64.b64encode(data).decode()}
        data = screenshot(caption, "WEBP")
        path = f"images/{hashlib.sha256(data).hexdigest()[:16]}.webp"
        (self.folder / "images").mkdir(exist_ok=True)
        (self.folder / path).write_bytes(data)
        return {"type": "image", "mimeType": "image/webp", "path": path}

    @property
    def net_worth(self):
        return self.gold + sum(
            SELL[good] * n for good, n in self.goods.items() if self.arms or good not in ARMS
        )

    def reading(self, status="ok", **changes):
        seen = {
            "schema": 2,
            "map_name": "Oasis by the Sea",
            "game_time": START_TICK + 30 * self.seconds,
            "paused": True,
            "gold": self.gold,
            "population": 10,
            "popularity": 98,
            "tax_index": 3,
            "resources_by_name": dict.fromkeys(SELL, 0) | self.goods,
            "own_troops": {"total": 0, "by_type": {"archer": 0}},
            "settlement": {"month": 6, "year": 1194, "housing_cap": 18, "total_food": 44, "rationing": 2},
            "selected_building": None,
        }
        return {"status": status, "generation": 4, "observation": seen | changes if status == "ok" else None}

    def bill(self, dollars, kind="gameplay"):
        if dollars is not None:
            self.cost += dollars
            self.emit("request_cost", kind=kind, dollars=dollars, source="billed")

    def usage(self, counted=True):
        counts = {"input": 900, "output": 60, "cacheRead": 1000 * self.turns, "cacheWrite": 7}
        if counted:
            self.tokens += sum(counts.values())
        return counts | {"totalTokens": sum(counts.values())}

    def answer(self, kind, purpose, dollars, **fields):
        self.emit("inference_request_started")
        self.at += 2000
        self.bill(dollars if self.cost_first else None, purpose)
        self.emit(kind, **fields)
        self.bill(None if self.cost_first else dollars, purpose)

    def prepare(self, rejected=False, dollars=0.002):
        self.emit("preparation_message", message={"role": "user", "content": "The guide."})
        reply = {
            "content": [{"type": "text", "text": "Wood first. BEGIN"}],
            "usage": self.usage(not rejected),
        }
        self.answer(
            "preparation_rejected" if rejected else "preparation_reply", "preparation", dollars, reply=reply
        )

    def begin_turn(self):
        self.turns += 1
        self.emit("turn_start")

    def reply(self, *calls, dollars=0.01, stop="toolUse", **more):
        if not self.published:
            self.emit("message_update", delta="Let me")
        content = [
            {"type": "thinking", "thinking": "Bread sells for 4."},
            {"type": "text", "text": f"Turn {self.turns}: more wood."},
            *({"type": "toolCall", "id": "c1", "name": name, "arguments": args} for name, args in calls),
        ]
        message = {"role": "assistant", "content": content, "stopReason": stop, "usage": self.usage()}
        self.answer("message_end", "gameplay", dollars, message=message | more)

    def call(self, name, args, fields, *images, error=False, **details):
        self.calls += 1
        content = [{"type": "text", "text": json.dumps(fields)}, *images]
        names = {"toolCallId": "c1", "toolName": name}
        self.emit("tool_execution_start", **names, args=args)
        self.emit(
            "tool_execution_end", **names, isError=error, result={"content": content, "details": details}
        )
        self.emit("message_end", message={"role": "toolResult", "content": content})

    def wait(self, seconds=70, image=None, line=None):
        self.seconds += seconds
        self.gold += 50
        self.goods |= {"bread": self.seconds // 10, "bows": self.turns}
        clock = {"game_time_used": f"{self.seconds // 60} min {self.seconds % 60} s"}
        shown = {"run_clock": clock, "stats": {"status": "ok", "gold": self.gold}}
        self.call(
            "wait_and_observe",
            {"seconds": seconds},
            shown,
            image or self.image(),
            readerStats=line or self.reading(),
        )

    def host_observes(self, seconds=8, **changes):
        """After a turn that did not look. It holds only the summary that the model is shown."""
        self.seconds += seconds
        self.gold += 5 * seconds
        stats = {
            "status": "ok",
            "date": "July 1194",
            "gold": self.gold,
            "population": {"current": 10, "housing": 18, "idle_peasants": 3},
            "popularity": {"current": 98, "factors": {"food": 1}},
            "tax_level": 3,
            "food": {"total": 44, "rationing": "full"},
            "goods": {good: n for good, n in self.goods.items() if n},
            "camera": {"centre_tile": [200, 180], "zoom": 1},
        }
        used = (
            f"{self.seconds // 60} min {self.seconds % 60} s" if self.seconds >= 60 else f"{self.seconds} s"
        )
        shown = {"run_clock": {"game_time_used": used}, "stats": stats} | changes
        content = [{"type": "text", "text": text} for text in ("Time passed.", json.dumps(shown))]
        self.emit("host_observation", message={"role": "user", "content": content}, waitSeconds=seconds)
        return self

    def interview(self, **changes):
        tokens = {"input": 300, "output": 700, "cacheRead": 5000, "cacheWrite": 0, "totalTokens": 6000}
        asked = {"title": "The gap", "question": "What did they do better?", "stopReason": "stop"}
        record = {
            "format": 1,
            "status": "completed",
            "startedAt": self.at + 1000,
            "endedAt": self.at + 26_000,
            "exchanges": [
                asked | {"answer": "More farms.", "thinking": "Let me see."},
                asked | {"title": "Anything else", "question": "Well?", "answer": "More maps."},
            ],
            "tokens": tokens,
            "cost": 0.25,
        }
        (self.folder / "interview.json").write_text(json.dumps(record | changes), encoding="utf-8")
        return self

    def turn(self, dollars=0.01, **waiting):
        self.begin_turn()
        self.reply(("set_tax", {"level": 4}), ("wait_and_observe", {"seconds": 70}), dollars=dollars)
        self.call("set_tax", {"level": 4}, {"status": "set", "level": 4})
        self.wait(**waiting)
        self.emit("turn_end")

    def play(self, turns=3):
        """A run with some of everything."""
        self.emit("agent_start")
        self.prepare(rejected=True)
        self.prepare()
        self.emit(
            "plan", plan=[{"step": "Wood", "status": "completed"}, {"step": "Bread", "status": "pending"}]
        )
        self.emit("notebook", revision=1, text="Stone lies to the east.")
        self.write(json.dumps({"at": self.at, "event": {"kind": "delivery"}}) + "\n")
        self.emit("from_a_later_version", anything=[1])
        for turn in range(1, turns + 1):
            self.turn(dollars=0.01 * turn)
            if turn == 2:
                self.answer("compaction_usage", "compaction", 0.005, usage=self.usage())
                self.emit("compaction_checkpoint", version=1, handoff="Keep baking.")
        return self

    def reflect(self):
        self.answer("reflection_usage", "reflection", 0.004, usage=self.usage())
        self.emit("reflection", playbook="Bake early.")
        return self

    def finish(self, final=True, episode=None, progress=None, **run):
        """`episode=False` leaves out episode.json and results.json, as a run that was cut short does."""
        if final:
            self.seconds += 5
            self.gold += 3
            image = self.image()
            frame = {"image": image.get("data") or image["path"], "width": 320, "height": 180}
            self.emit("final_observation", frame=frame, stats=self.reading())
        budget = {"gameSeconds": self.seconds, "usedGameSeconds": self.seconds, "endedBy": "game_time"}
        benchmark = "Oasis economy" if self.arms else "Oasis economy (no arms)"
        files = {"run": self._summary(benchmark, {"budget": budget} | (progress or {})) | self.fields | run}
        if episode is not False:
            files["results"] = {"reading": self.reading()["observation"]}
            files["episode"] = self._episode(benchmark) | (episode or {})
        for name, fields in files.items():
            (self.folder / f"{name}.json").write_text(json.dumps(fields, indent=2), encoding="utf-8")
        return self

    def _summary(self, benchmark, progress):
        address = "https://me:hunter2@openrouter.ai/api/v1"
        return {
            "model": {"name": "Sage", "modelId": "acme/sage-1", "baseUrl": address, "maxTokens": 8192},
            "prompt": "Grow rich.",
            "benchmarkType": benchmark,
            "startedAt": START_MS,
            "endedAt": self.at,
            "status": "completed",
            "turns": self.turns,
            "tokens": self.tokens,
            "cost": self.cost,
            "benchmark": {"version": "1.7.2"},
            "config": {"gameMinutes": 25, "wallLimitMinutes": 360, "minTurnSeconds": 8},
            "progress": {"finalPause": "Confirmed paused at the end."} | progress,
        }

    def _episode(self, benchmark):
        return {
            "save": "Oasis by the Sea-1",
            "benchmark": benchmark,
            "source": "final",
            "valid": True,
            "date": {"month": 6, "year": 1194},
            "game_time": START_TICK + 30 * self.seconds,
            "net_worth": self.net_worth,
            "gold": self.gold,
            "population": 10,
            "housing": 18,
            "popularity": 98,
            "total_food": 44,
            "goods": {good: n for good, n in self.goods.items() if n},
            "troops": 0,
        }
