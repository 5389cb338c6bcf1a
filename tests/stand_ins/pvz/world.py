"""Enough of Plants vs. Zombies to react to clicks. Its numbers are its own, not the adapter's.

Time is in ticks of 10 ms. Shots land at once, and a level has few waves.
"""

import random
from types import SimpleNamespace as Thing

PRICES = [100, 50, 150, 50, 25, 175, 150, 200, 0, 25, 75, 75, 75, 25, 75, 125, 25, 50, 325, 25]
PRICES += [125, 100, 175, 125, 0, 25, 125, 100, 125, 125, 125, 100, 100, 25, 100, 75, 50, 100, 50, 300]
PEA, SUNFLOWER, CHERRY, NUT, MINE = range(5)
SUN_SHROOM, BUSTER, PAD, SPIKES, PUMPKIN, POT = 9, 11, 16, 21, 30, 33
DAMAGE = {0: 20, 5: 20, 7: 40, 8: 20, 10: 20, 13: 20, 18: 20, 24: 20, 26: 20, 28: 20, 32: 20, 34: 15, 39: 40}
MUSHROOMS = {8, 9, 10, 12, 13, 14, 15, 24, 31}
AQUATIC = {16, 19, 24}
RECHARGE = {2: 5000, 3: 3000, 4: 3000, 17: 3000, 20: 5000, 23: 3000, 30: 3000}
HEALTH = {3: 4000, 23: 8000, 30: 4000, 36: 400}
ARMOUR = {2: 370, 4: 1100}
TITLE, MENU, INTRO, PLAYING, LOST, AWARD = range(6)

# Left, top, width and height.
BUTTONS = {
    "Click to start": (243, 535, 314, 50),
    "Adventure": (405, 65, 330, 120),
    "Menu": (681, 0, 117, 36),
    "Restart Level": (295, 335, 209, 46),
    "Main Menu": (295, 381, 209, 43),
    "Restart": (225, 370, 170, 46),
    "Resume": (270, 430, 260, 46),
    "Yes": (225, 375, 170, 46),
    "Try Again": (290, 362, 220, 46),
    "Next Level": (324, 500, 156, 42),
    "Let's Rock": (154, 545, 156, 42),
    "Leave Shop": (366, 512, 138, 80),
}
DIALOGS = {
    "paused": ["Resume"],
    "options": ["Restart Level", "Main Menu", "Resume"],
    "restart?": ["Restart"],
    "no sun?": ["Yes"],
    "almanac": ["Resume"],
    "shop": ["Leave Shop"],
}


def inside(box, x, y):
    return box[0] <= x < box[0] + box[2] and box[1] <= y < box[1] + box[3]


def add(array, **fields):
    """As the game does, it takes a dead entry's slot before a new one."""
    thing = Thing(dead=False, **fields)
    slot = next((at for at, old in enumerate(array) if old.dead), len(array))
    array[slot : slot + 1] = [thing]
    return thing


def live(array):
    return [thing for thing in array if not thing.dead]


class Board:
    def __init__(self, level, waves=2, start_sun=None, first_wave=1800, horde=1, entry=790, mowers=True):
        self.level, self.lawn, self.horde, self.entry = level, (level - 1) // 10, horde, entry
        self.rows = {1: [2], 2: [1, 2, 3], 3: [1, 2, 3]}.get(level) or list(range(5 + (self.lawn in (2, 3))))
        self.sun = start_sun or (150 if level == 1 else 50)
        self.ticks, self.wave, self.waves, self.awarded, self.holding = 0, 0, waves, False, None
        self.advice, self.advice_until = "", 0
        self.next_wave, self.next_sun, self.random = first_wave, 400, random.Random(level)
        self.plants, self.zombies, self.coins, self.mowers, self.graves = [], [], [], [], []
        self.conveyor, self.lost = level % 10 == 0, False
        area, number = divmod(level - 1, 10)
        self.owned = 8 * area + number + 1 - (number >= 4) - (number >= 9)
        self.slots = 10 if self.conveyor else min(6, self.owned)
        self.cards = (
            [] if self.conveyor or self.owned > 6 else [self.card(kind) for kind in range(self.owned)]
        )
        for row in self.rows:
            add(self.mowers, row=row, state=1, x=-20).dead = not mowers
            for column in range(3 if self.lawn == 4 else 0):
                self.sow(POT, row, column)
        if self.lawn == 1:
            add(self.graves, row=1, column=7)

    def card(self, kind, slide=0):
        return Thing(kind=kind, done=0, total=0, slide=slide)

    def is_water(self, row):
        return self.lawn in (2, 3) and row in (2, 3)

    def cell_box(self, row, column):
        if self.lawn == 4:
            return 40 + 80 * column, 70 + 85 * row + 20 * max(0, 5 - column), 80, 85
        height = 85 if self.lawn in (2, 3) else 100
        return 40 + 80 * column, 80 + height * row, 80, height

    def card_box(self, slot):
        left = 101 + 50 * slot + int(self.cards[slot].slide) if self.conveyor else 95 + 59 * slot
        return left, 8, 50, 70

    def sow(self, kind, row, column):
        asleep = kind in MUSHROOMS and self.lawn not in (1, 3)
        health = HEALTH.get(kind, 300)
        return add(
            self.plants, kind=kind, row=row, column=column, health=health, asleep=asleep, due=self.ticks + 120
        )

    def spawn(self, kind, row, x=790):
        add(self.zombies, kind=kind, row=row, x=x, body=270, armour=ARMOUR.get(kind, 0), dying=None)

    def drop(self, x, y, floor=None, kind=4):
        add(self.coins, kind=kind, x=x, y=y, floor=floor or y, collected=False, until=self.ticks + 1500)

    def allows(self, kind, row, column):
        here = {plant.kind for plant in live(self.plants) if (plant.row, plant.column) == (row, column)}
        if row not in self.rows or (kind == BUSTER) != any(
            (g.row, g.column) == (row, column) for g in live(self.graves)
        ):
            return False
        water, roof = self.is_water(row), self.lawn == 4
        if kind in AQUATIC or kind in (POT, SPIKES):
            return not here and water == (kind in AQUATIC) and not (kind == SPIKES and roof)
        if (water and (PAD not in here or kind == MINE)) or (roof and POT not in here):
            return False
        return PUMPKIN not in here if kind == PUMPKIN else not here - {PAD, POT, PUMPKIN}

    def price(self, card):
        return 0 if self.conveyor else PRICES[card.kind]

    def click(self, x, y):
        """Returns True if the award was taken. A click that the rules forbid does nothing."""
        cell = next(((r, c) for r in range(6) for c in range(9) if inside(self.cell_box(r, c), x, y)), None)
        if self.holding == "shovel":
            here = [plant for plant in live(self.plants) if (plant.row, plant.column) == cell]
            for plant in sorted(here, key=lambda plant: plant.kind in (PAD, POT))[:1]:
                plant.dead = True
            self.holding = None
        elif card := self.holding:
            if cell and self.allows(card.kind, *cell):
                self.sow(card.kind, *cell)
                self.sun, self.holding = self.sun - self.price(card), None
                self.use_up(card)
        elif coin := next(
            (c for c in live(self.coins) if not c.collected and inside((c.x, c.y, 60, 60), x, y)), None
        ):
            coin.collected, coin.until = True, self.ticks + 60
            return coin.kind == 7
        elif inside((456, 0, 70, 72), x, y) and self.level > 4 and not self.conveyor:
            self.holding = "shovel"
        else:
            for slot, card in enumerate(self.cards):
                if inside(self.card_box(slot), x, y) and not card.total and self.price(card) <= self.sun:
                    self.holding = card
        return False

    def use_up(self, card):
        card.total = RECHARGE.get(card.kind, 750)
        if self.conveyor:
            slot = next(at for at, other in enumerate(self.cards) if other is card)
            del self.cards[slot]
            for later in self.cards[slot:]:
                later.slide += 50

    def step(self, dt):
        self.ticks += dt
        for card in self.cards:
            card.done, card.total = (card.done + dt, card.total) if card.done + dt < card.total else (0, 0)
            card.slide = max(0, card.slide - dt / 4)
        self.step_sun(dt)
        for plant in live(self.plants):
            if plant.due <= self.ticks and not plant.asleep:
                self.act(plant)
        for zombie in live(self.zombies):
            self.walk(zombie, dt)
        for mower in (mower for mower in live(self.mowers) if mower.state == 2):
            mower.x += 3.3 * dt
            mower.dead = mower.x > 800
            for zombie in self.hostile(mower.row):
                if zombie.x < mower.x + 40:
                    self.hurt(zombie, 10**4)
        self.step_waves()

    def advise(self, text, ticks):
        self.advice, self.advice_until = text, self.ticks + ticks

    def step_sun(self, dt):
        if self.ticks >= self.next_sun:
            self.next_sun = self.ticks + (400 if self.conveyor else 1000)
            if self.conveyor and len(self.cards) < 10:
                self.cards.append(self.card(PEA, 465 - 50 * len(self.cards)))
            elif not self.conveyor and self.lawn not in (1, 3):
                self.drop(self.random.randrange(100, 650), 60, self.random.randrange(300, 500))
        for coin in live(self.coins):
            coin.y = min(coin.floor, coin.y + 0.67 * dt)
            if coin.until <= self.ticks and coin.kind != 7:
                coin.dead = True
                if coin.collected:
                    self.sun += {4: 25, 5: 15}.get(coin.kind, 0)

    def step_waves(self):
        is_clear = not self.hostile()
        if self.wave < self.waves and self.ticks >= self.next_wave:
            self.wave, self.next_wave = self.wave + 1, self.ticks + 2500
            for _ in range(self.horde):
                self.spawn(0, self.random.choice(self.rows), self.entry)
        elif self.wave == self.waves and is_clear and not self.awarded:
            self.awarded = True
            self.drop(500, 300, kind=7)

    def hostile(self, row=None):
        return [z for z in live(self.zombies) if z.dying is None and row in (None, z.row)]

    def hurt(self, zombie, damage):
        taken = min(zombie.armour, damage)
        zombie.armour, zombie.body = zombie.armour - taken, max(0, zombie.body - damage + taken)
        if not zombie.body:
            zombie.dying = self.ticks + 150

    def act(self, plant):
        left, top, *_ = self.cell_box(plant.row, plant.column)
        plant.due = self.ticks + 140
        if plant.kind in (SUNFLOWER, SUN_SHROOM):
            plant.due = self.ticks + 2400
            self.drop(left + 10, top + 10, kind=4 if plant.kind == SUNFLOWER else 5)
        elif plant.kind in (CHERRY, BUSTER):
            plant.dead = True
            for zombie in self.hostile() if plant.kind == CHERRY else ():
                if abs(zombie.row - plant.row) < 2 and abs(zombie.x - left) < 140:
                    self.hurt(zombie, 1800)
            for grave in self.graves:
                if (grave.row, grave.column) == (plant.row, plant.column):
                    grave.dead = True
        elif ahead := [zombie for zombie in self.hostile(plant.row) if zombie.x > left - 45]:
            self.hurt(min(ahead, key=lambda zombie: zombie.x), DAMAGE.get(plant.kind, 0))

    def walk(self, zombie, dt):
        if zombie.dying is not None:
            zombie.dead = self.ticks >= zombie.dying
            return
        meals = [p for p in live(self.plants) if p.row == zombie.row and 0 <= zombie.x - 80 * p.column < 60]
        if meals:
            meal = min(meals, key=lambda plant: plant.kind in (PAD, POT))
            meal.health -= dt
            meal.dead = meal.health <= 0
        else:
            zombie.x -= 0.17 * dt
        for mower in live(self.mowers):
            if mower.row == zombie.row and zombie.x < 0:
                mower.state = 2
        if zombie.x < -100:
            self.lost = True


class App:
    """The screens around a level. `level` is the profile's."""

    def __init__(self, level=1, screen=TITLE, speed=1, talks=0, **terms):
        self.level, self.screen, self.speed, self.talks, self.terms = level, screen, speed, talks, terms
        self.board = self.dialog = None
        self.choosing, self.lines, self.timer, self.purchases = False, 0, 0, 0
        if screen in (INTRO, PLAYING):
            self.begin()
        if screen == PLAYING:
            self.screen, self.choosing = PLAYING, False

    @property
    def paused(self):
        return self.dialog not in (None, "shop", "no sun?")

    def begin(self):
        self.board, self.screen, self.dialog = Board(self.level, **self.terms), INTRO, None
        self.choosing = self.board.owned > 6 and not self.board.conveyor
        self.lines, self.timer = self.talks, 30

    def buttons(self):
        if self.dialog:
            return DIALOGS[self.dialog]
        plain = {TITLE: ["Click to start"], MENU: ["Adventure"], PLAYING: ["Menu"], AWARD: ["Next Level"]}
        if self.screen == LOST and self.timer <= 0:
            return ["Try Again"]
        if self.screen == INTRO and self.choosing and not self.lines:
            return ["Let's Rock"]
        return plain.get(self.screen, [])

    def offers(self):
        chosen = {card.kind for card in self.board.cards}
        kinds = (kind for kind in range(self.board.owned) if kind not in chosen)
        return {kind: (22 + 53 * (kind % 8), 128 + 73 * (kind // 8), 50, 70) for kind in kinds}

    def click(self, x, y, button=1):
        board = self.board
        if button == 3:
            if board and not self.dialog:
                board.holding = None
        elif name := next((name for name in self.buttons() if inside(BUTTONS[name], x, y)), None):
            self.press(name)
        elif self.dialog:
            if self.dialog == "shop":
                self.purchases += 1
        elif self.screen == INTRO and self.lines:
            self.lines -= 1
        elif self.choosing:
            board.cards = [
                card for at, card in enumerate(board.cards) if not inside(board.card_box(at), x, y)
            ]
            for kind, box in self.offers().items():
                if inside(box, x, y) and len(board.cards) < board.slots:
                    board.cards.append(board.card(kind))
        elif self.screen == PLAYING and board.click(x, y):
            self.level, self.screen, self.board = self.level + 1, AWARD, None

    def press(self, name):
        if name in ("Adventure", "Restart", "Try Again", "Next Level"):
            self.begin()
        elif name in ("Click to start", "Main Menu"):
            self.screen, self.board, self.dialog = MENU, None, None
        elif name == "Let's Rock" and len(self.board.cards) == self.board.slots:
            self.choosing = not {SUNFLOWER, SUN_SHROOM} & {card.kind for card in self.board.cards}
            self.dialog = "no sun?" if self.choosing else None
        else:
            if name == "Yes":
                self.choosing = False
            self.dialog = {"Menu": "options", "Restart Level": "restart?"}.get(name)

    def space(self):
        if self.screen == PLAYING and self.dialog in (None, "paused", "options"):
            self.dialog = None if self.dialog else "paused"

    def step(self, dt):
        if self.dialog or (self.screen == INTRO and (self.choosing or self.lines)):
            return
        self.timer -= dt
        if self.screen == INTRO and self.timer <= 0:
            self.screen = PLAYING
        elif self.screen == PLAYING:
            self.board.step(dt)
            if self.board.lost:
                self.screen, self.timer = LOST, 100
