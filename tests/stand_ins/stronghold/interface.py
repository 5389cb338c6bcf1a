"""The stand-in's menus, at the documented pixels of 1920x1080.

Times are seconds on the X server's clock, so a busy machine cannot make an early click look patient.
"""

import json
import math
from functools import partial

from stand_ins.stronghold import documented, images, menus, realm
from stand_ins.stronghold.documented import KINDS

SKEW = 19, 9  # Pixels by which the view is off the documented formula.
_PANEL_KEYS = {"h": documented.KEEP, "g": documented.GRANARY, "m": documented.MARKET, "a": documented.ARMORY}
SETTINGS = "\r\n".join(
    (
        "SkipIntro:False\r\n||KEYS||\r\nHomeKeep:H::\r\nGranary:Keypad1:G:\r\nMarket:M::\r\nArmoury:A::",
        "Barracks:B::\r\nSignpost:S::\r\nEngineersGuild:::\r\nIncreaseEngineSpeed:KeypadPlus:Equals:",
        *(f"SetBookmark{n}:Alpha{n},ctrl::\r\nGotoBookmark{n}:Alpha{n},alt::" for n in range(10)),
    )
)


class Interface:
    def __init__(self, folder, haste, speed):
        self.saves, self.haste, self.speed = folder / "Saves", haste, speed
        self.realm, self.screen, self.paused = None, "main", False
        self.tab, self.placing, self.demolishing, self.panel = "castle", None, False, None
        self.page, self.good, self.text, self.is_typing, self.row = None, None, "", False, None
        self.loaded, self.bookmarks, self.pointer, self.messages = "", {}, (0, 0), {}
        self.now, self.ready_at, self.due, self.owed_ticks = 0.0, 0.0, [], 0.0
        self.quirks = set()  # Misbehaviour that a test has asked for.
        self.screens_clicked = set()
        self.journal, self.wide, self.high = [], 30, 68

    def boot(self, now, seconds):
        """Shows the opening screens for so many real seconds, and then a menu that is deaf at first."""
        self.now, self.screen = now, menus.OPENING[0]
        for step, screen in enumerate((*menus.OPENING[1:], "main"), 1):
            self.later(self.haste * seconds * step / len(menus.OPENING), partial(self._set, 4, screen=screen))

    def later(self, seconds, effect):
        self.due.append((self.now + seconds / self.haste, effect))

    def busy(self, seconds):
        """Clicks are lost until a menu has slid in. A tenth is slack for the server's coarse clock."""
        self.ready_at = self.now + 0.9 * seconds / self.haste

    def pass_time(self, now):
        while self.due and (first := min(self.due, key=lambda pair: pair[0]))[0] <= now:
            self.due.remove(first)
            self._run_to(first[0])
            first[1]()
        self._run_to(now)

    def _run_to(self, now):
        if self.realm and self.screen == "map" and not self.paused:
            ticks, self.owed_ticks = divmod(self.owed_ticks + max(0, now - self.now) * self.speed, 1)
            for _ in range(int(ticks)):
                self.realm.step()
        self.now = max(self.now, now)
        self.messages = {key: until for key, until in self.messages.items() if until > now}

    def say(self, channel, text):
        self.messages[channel, text] = self.now + 7

    def pixel(self, x, y, height=8):
        dx, dy = x - self.realm.camera[0], y - self.realm.camera[1]
        across = (dx - dy) * 960 / self.wide
        down = (dx + dy - height / 8.7) * 1080 / self.high
        return 960 + across + SKEW[0], 540 + down + SKEW[1]

    def tile(self, point):
        for height in (34, 8):
            across = (point[0] - 960 - SKEW[0]) * self.wide / 960
            down = (point[1] - 540 - SKEW[1]) * self.high / 1080 + height / 8.7
            x, y = self.realm.camera
            tile = x + round((down + across) / 2), y + round((down - across) / 2)
            if realm.height(*tile) == height:
                break
        return tile

    def picked(self, point):
        """The game's tile under the pointer. Whether images hide the ground while placing is not known."""
        tile = self.tile(point)
        building = images.building_over(self.realm, tile)
        if not building or (self.placing and "images hide sites" not in self.quirks):
            return tile
        return images.tile_of(building)

    def buttons(self):
        """Each one that shows: its pixel, its label and what it does."""
        if self.screen != "map":
            return self._menu_buttons()
        if self.panel:
            return self._panel_buttons()
        return [
            *(((x, 1055), tab[:4], partial(self._turn, tab)) for tab, x in documented.TABS.items()),
            *(
                (at, page, partial(self._turn, page))
                for at, page in documented.TOWN_PAGES.items()
                if self.tab == "town"
            ),
            *((k.button, k.name, partial(self._choose, k)) for k in KINDS.values() if k.tab == self.tab),
            ((1537, 1016), "Demolish", self._start_demolishing),
        ]

    def _menu_buttons(self):
        focus = partial(self._set, is_typing=True)
        return {
            "main": [((670, 1018), "Load Game", self._open_load)],
            "load": [
                ((1178, 976), f"Search: {self.text}", focus),
                ((900, 261), "First row", self._pick),
                ((408, 877), "Load", self._load),
            ],
            "options": [((958, 298), "Save", partial(self._open, "save", self.loaded))],
            "save": [((600, 496), f"Name: {self.text}", focus), ((474, 742), "Save", self._save)],
        }.get(self.screen, [])

    def _panel_buttons(self):
        kind, world = self.panel["type"], self.realm
        if kind == documented.KEEP:
            return [
                ((1056, 985), "Less", partial(self._tax, -1)),
                ((1517, 985), "More", partial(self._tax, 1)),
            ]
        if kind == documented.GRANARY:
            buttons = enumerate(documented.RATION_BUTTONS)
            return [(at, str(n), partial(setattr, world, "rations", n)) for n, at in buttons]
        if kind in documented.WORKSHOPS:
            pairs = zip(((1368, 998), (1448, 998)), documented.WORKSHOPS[kind], strict=True)
            return [(at, documented.GOODS[n].name, partial(self.panel.update, next=n)) for at, n in pairs]
        if kind != documented.MARKET:
            return []
        if self.good:
            return [
                ((1235, 932), "Buy", partial(self._trade, True)),
                ((1235, 998), "Sell", partial(self._trade, False)),
            ]
        if self.page:
            goods = documented.MARKET_PAGES[self.page].items()
            return [(at, documented.GOODS[n].name, partial(self._set, 0.3, good=n)) for at, n in goods]
        return [(at, "Page", partial(self._set, 0.3, page=at)) for at in documented.MARKET_PAGES]

    def click(self, point, button):
        self.journal.append(["click", *map(round, point)])
        self.screens_clicked.add(self.screen)
        if self.now < self.ready_at or "deaf" in self.quirks:
            return
        if button == 3:
            self._set(panel=None, placing=None, demolishing=False)
        elif action := next((do for at, _, do in self.buttons() if math.dist(at, point) < 18), None):
            action()
        elif self.screen == "map" and point[1] < 864:
            self._click_ground(self.picked(point))
        elif self.screen == "map" and 0 <= point[0] - 1605 < 165 and 0 <= point[1] - 892 < 164:
            self._click_minimap((point[0] - 1605) / 165, (point[1] - 892) / 164)

    def key(self, name, held):
        self.journal.append(["key", name])
        if "no Escape" in self.quirks or (self.is_typing and name != "Escape" and "no typing" in self.quirks):
            return
        if "lose a letter" in self.quirks and len(self.text) == 4:
            self.quirks.remove("lose a letter")
        elif self.is_typing and name != "Escape":
            if name == "BackSpace":
                self.text = self.text[:-1]
            elif len(name) == 1:
                self.text = (self.text + name)[:32]
        elif name == "Escape" and self.realm:
            self._open({"map": "options", "save": "options"}.get(self.screen, "map"), "")
        elif self.screen == "map":
            self._hotkey(name, held)

    def _hotkey(self, name, held):
        world = self.realm
        if name == "p" and "lose a pause" in self.quirks:
            self.quirks.remove("lose a pause")
        elif name == "p":
            self.later(0.05, lambda: self._set(paused=not self.paused))
        elif name in "=-" and "fixed speed" not in self.quirks:
            self.speed = min(90, max(10, self.speed + (5 if name == "=" else -5)))
        elif name.isdigit() and held == "ctrl":
            self.bookmarks[name] = world.camera
        elif name.isdigit() and held == "alt":
            world.camera = self.bookmarks.get(name, world.camera)
        elif name in ("z", "x"):
            self.wide, self.high = (60, 136) if name == "z" else (30, 68)
        elif name == "s":
            self._centre(world.of(documented.SIGNPOST)[0])
        elif (found := world.of(_PANEL_KEYS.get(name))) and not (name == "h" and self.paused):
            if self.panel is found[0]:
                self._centre(found[0])
            else:
                self._show(found[0])

    def _set(self, seconds=0, **changes):
        vars(self).update(changes)
        if seconds:
            self.busy(seconds)

    def _turn(self, tab):
        self._set(0.8, tab=tab)

    def _open(self, screen, text):
        self._set(0 if screen == "map" else 1.5, screen=screen, text=text, is_typing=False)

    def _open_load(self):
        if "notice" in self.quirks:  # Another screen comes first, for a while.
            self._open("notice", "")
            self.later(8, partial(self._open, "load", ""))
        else:
            self._open("load", "")

    def _show(self, building):
        self._set(0.6, panel=building, page=None, good=None, placing=None, demolishing=False)

    def _centre(self, building):
        self.realm.camera = [building[axis] + building["size"] // 2 for axis in "xy"]

    def _choose(self, kind):
        self._set(placing=kind, demolishing=False)
        if kind.type in documented.STORAGE and (same := self.realm.of(kind.type)):
            self._centre(same[0])

    def _start_demolishing(self):
        self._set(demolishing=True, placing=None)
        if "camera drifts" in self.quirks:
            self.realm.camera = [self.realm.camera[0] + 4, self.realm.camera[1]]

    def _tax(self, step):
        self.later(0.1, lambda: setattr(self.realm, "tax", min(11, max(0, self.realm.tax + step))))

    def _trade(self, buying):
        def trade(good):
            if "market shut" not in self.quirks:
                self.realm.trade(good, buying)
            if "taxes with trades" in self.quirks:
                self.realm.end_month()

        self.later(0.45, partial(trade, self.good))

    def _click_ground(self, tile):
        def build(kind):
            if refusal := self.realm.build(kind, tile):
                self.say(*refusal)

        hit = self.realm.at(*tile)
        if self.placing:
            self.later(0.1, partial(build, self.placing))
        elif self.demolishing:
            self.later(0.1, partial(self.realm.demolish, hit))
        elif hit and hit["type"] != documented.SIGNPOST:
            self._show(hit)

    def _click_minimap(self, *shares):
        if self.placing:
            return
        (x, y), reach = self.realm.camera, realm.REACH
        axes = zip((x - y, x + y), (0, 2 * realm.MIDDLE), shares, strict=True)
        u, v = (min(max(at - 62.5, mid - reach), mid + reach - 125) + 125 * share for at, mid, share in axes)
        self.later(0.3, partial(setattr, self.realm, "camera", [round((v + u) / 2), round((v - u) / 2)]))

    def _pick(self):
        self.row = min((p for p in self.saves.glob("*.sav") if self.text in p.stem.lower()), default=None)

    def _load(self):
        if self.row:
            world = realm.Realm(**json.loads(self.row.read_bytes()))
            self.later(
                1, partial(self._set, realm=world, screen="map", loaded=self.row.stem, is_typing=False)
            )

    def _save(self):
        if "disk full" in self.quirks:
            return
        names = [self.text]
        if "overwrite" in self.quirks:
            names += [self.loaded, *(path.stem for path in self.saves.glob("*.sav"))]
        for name in names:
            (self.saves / f"{name}.sav").write_text(json.dumps(vars(self.realm)), encoding="utf-8")
        self._open("map", "")

    def observation(self):
        world, panel = self.realm, self.panel
        camera = {"centre_tile_x": world.camera[0], "centre_tile_y": world.camera[1]}
        is_workshop = panel and panel["type"] in documented.WORKSHOPS
        modes = {5: self.placing, 6: self.demolishing}
        mode = next((number for number, is_on in modes.items() if is_on), 0)
        return world.observation() | {
            "schema": 2,
            "local_player_id": 1,
            "app_mode": 14,
            "paused": self.paused,
            "placement": {"action": mode, "sub_action": 0},
            "camera": camera | {"tiles_wide": self.wide, "tiles_high": self.high, "pixels_per_unit_scale": 1},
            "mouse_tile": dict(zip("xy", self.picked(self.pointer), strict=True)),
            "selected_building": panel and self._panel_values(),
            "selected_workshop": (panel | {"making": documented.WORKSHOPS[panel["type"]][0]})
            if is_workshop
            else None,
            "visible_messages": [{"channel": channel, "text": text} for channel, text in self.messages],
        }

    def _panel_values(self):
        panel = self.panel
        needed = KINDS[panel["type"]].workers if panel["type"] in KINDS else 0
        have = self.realm.staff().get(panel["id"], 0)
        work = {
            "have_stats": needed,
            "workers_have": have,
            "workers_needed": needed,
            "working": int(have == needed),
        }
        fixed = {"turned_off": 0, "keep_access": 1, "no_resources": 0, "hp": 100, "max_hp": 100}
        return {"id": panel["id"], "type": panel["type"]} | work | fixed
