"""What a player of NetHack calls: plain keys in every view, and named commands in the view `full`."""

from typing import TYPE_CHECKING, Annotated, Literal

from msgspec import Meta

from longplay.producers.backends.gym.session import episode_tool
from longplay.producers.game import Arguments, Result, Tool, ToolError
from longplay.producers.games.nethack import keys
from longplay.producers.games.nethack.keys import DIRECTIONS, ENTER
from longplay.producers.games.nethack.level import HEIGHT, WIDTH
from longplay.producers.games.nethack.session import NetHackSession
from longplay.producers.games.nethack.typist import Typist

_EXTENDED = "chat dip enhance force invoke jump loot offer overview pray ride rub sit turn twoweapon untrap"
COMMANDS = {  # The keys of each.
    "search": "s",
    "rest": ".",
    "down": ">",
    "up": "<",
    "pickup": ",",
    "look": ":",
    "fight": "F",
    "run": "G",
    "open": "o",
    "close": "c",
    "kick": "\x04",
    "eat": "e",
    "quaff": "q",
    "read": "r",
    "zap": "z",
    "cast": "Z",
    "apply": "a",
    "throw": "t",
    "fire": "f",
    "quiver": "Q",
    "wield": "w",
    "swap": "x",
    "wear": "W",
    "take_off": "T",
    "put_on": "P",
    "remove": "R",
    "drop": "d",
    "engrave": "E",
    "pay": "p",
    "attributes": "\x18",
    "discoveries": "\\",
    **{name: f"#{name}{ENTER}" for name in _EXTENDED.split()},
}
_AIMS = {name: key for name, (key, _, _) in DIRECTIONS.items()} | {"up": "<", "down": ">", "self": "."}
_PREFIXES = ("fight", "run")  # Their direction follows at once, with no question.
_COUNTED = ("search", "rest")

if TYPE_CHECKING:
    _Direction = str
    _Aim = str
    _CommandName = str
else:
    _Direction, _Aim, _CommandName = (Literal[tuple(names)] for names in (DIRECTIONS, _AIMS, COMMANDS))


class Keys(Arguments, frozen=True):
    """Press keys in order. This is how to answer a question or a menu, and it can give any command."""

    keys: Annotated[
        str,
        Meta(
            min_length=1,
            max_length=300,
            description="Characters, with <esc>, <enter>, <space>, <ctrl-d> and <meta-p> for other keys.",
        ),
    ]


class Move(Arguments, frozen=True):
    """Walk in a straight line. A step into a monster attacks it, and one into a closed door opens it."""

    direction: _Direction
    steps: Annotated[int, Meta(ge=1, le=WIDTH)] = 1


class Travel(Arguments, frozen=True):
    """Walk to a square by the shortest known way, with NetHack's travel command. Monsters interrupt it."""

    x: Annotated[int, Meta(ge=0, lt=WIDTH)]
    y: Annotated[int, Meta(ge=0, lt=HEIGHT)]


class Command(Arguments, frozen=True):
    """Give a command by its name. The other arguments answer its questions, and any further one is yours."""

    name: _CommandName
    item: Annotated[
        str | None, Meta(description="The letter of the item or spell, or - for your bare hands.")
    ] = None
    direction: _Aim | None = None
    text: Annotated[str | None, Meta(description="What to engrave.")] = None
    count: Annotated[int, Meta(ge=1, le=500, description="For how many game turns to search or rest.")] = 1


class Observe(Arguments, frozen=True):
    """Show the game again, with the inventory. It takes no game time."""


def _press(session: NetHackSession, given: Keys) -> Result:
    pressed = keys.parse(given.keys)
    typist = Typist(session, keys.spell(pressed))
    for done, key in enumerate(pressed, 1):
        typist.press(key)
        if (rest := pressed[done:]) and (reason := typist.reason_to_stop(rest)):
            return typist.result(f"Stopped early. {reason} Not pressed: {keys.spell(rest)}")
        if session.episode.over:
            break
    return typist.result()


def _move(session: NetHackSession, given: Move) -> Result:
    typist, episode = _ready(session, f"move {given.direction}"), session.episode
    key, dx, dy = DIRECTIONS[given.direction]
    for step in range(1, given.steps + 1):
        before = episode.status
        place = before.x + dx, before.y + dy
        ahead = episode.level().squares.get(place)
        typist.press(key)
        has_moved = (episode.status.x, episode.status.y) != (before.x, before.y)
        reason = typist.reason_to_stop(key)
        if step == 1 and not reason and episode.status == before:
            is_attack = ahead and ahead.kind == "monster"  # A fast hero may attack within one game turn.
            if not is_attack and episode.level().squares.get(place) == ahead:
                return typist.result("You did not move.", "failed")
        if step < given.steps and (reason or not has_moved):
            return typist.result(
                f"Stopped after {step} of {given.steps} tries. {reason or 'The last did not move you.'}"
            )
    return typist.result()


def _travel(session: NetHackSession, given: Travel) -> Result:
    typist, episode = _ready(session, f"travel {given.x},{given.y}"), session.episode
    start = episode.status
    if (given.x, given.y) == (start.x, start.y):
        raise ToolError("refused", "You are there already.", "Choose another square.")
    target = episode.level().squares.get((given.x, given.y))
    typist.press("_")
    if episode.prompt.kind == "position":
        typist.press("@" + keys.cursor_moves(given.x - start.x, given.y - start.y) + ".")
    now = episode.status
    if (now.x, now.y, now.depth) == (given.x, given.y, start.depth):
        # Travel does not say what lies at its end. A look takes no time, except that the blind must touch.
        is_free = episode.prompt.kind == "command" and "Blind" not in now.conditions()
        if target and target.kind == "object" and is_free:
            typist.press(COMMANDS["look"])
        return typist.result()
    if (now.x, now.y, now.game_turns) == (start.x, start.y, start.game_turns):
        return typist.result("You did not move. No way there is known, or something blocks it.", "failed")
    why = typist.danger() or "Something interrupted you, or no way there is known."
    return typist.result(f"You stopped before ({given.x},{given.y}). {why}")


def _command(session: NetHackSession, given: Command) -> Result:
    answers = _answers(given)
    typist, episode = _ready(session, given.name), session.episode
    count = str(given.count) if given.count > 1 else ""
    aim = answers.pop("direction") if given.name in _PREFIXES else ""
    typist.press(count + COMMANDS[given.name] + aim)
    while not episode.over and episode.prompt.kind in answers:
        typist.press(answers.pop(episode.prompt.kind))
    unused = ", ".join(answers).replace("menu", "item")
    if answers and episode.prompt.kind != "command":
        return typist.result(f"The game asks something else first. Not used: {unused}.")
    return typist.result(f"The game did not ask for: {unused}." if answers else "", "ok")


def _answers(given: Command) -> dict[str, str]:
    """The keys that answer each kind of question. Raises ToolError if the arguments do not fit."""

    def invalid(problem: str, remedy: str) -> ToolError:
        return ToolError("invalid", f"No key was pressed. {problem}", remedy)

    if given.count > 1 and given.name not in _COUNTED:
        raise invalid(f"{given.name} takes no count.", "Leave `count` out, or use `keys`.")
    if given.name in _PREFIXES and given.direction not in DIRECTIONS:
        raise invalid(f"{given.name} needs a point of the compass.", "Give one as `direction`.")
    if given.item and not (len(given.item) == 1 and "!" <= given.item <= "~"):
        raise invalid("`item` is not one letter.", "Give the letter that the inventory shows before it.")
    if given.text and not (given.text.isascii() and given.text.isprintable() and len(given.text) <= WIDTH):
        raise invalid("That text cannot be typed.", f"Give up to {WIDTH} plain characters.")
    answers = {
        "menu" if given.name == "cast" else "item": given.item,
        "direction": given.direction and _AIMS[given.direction],
        "text": given.text and given.text + ENTER,
    }
    return {kind: answer for kind, answer in answers.items() if answer}


def _ready(session: NetHackSession, label: str) -> Typist:
    """A typist for a new command. Raises ToolError if its keys would answer a question instead."""
    if session.episode.prompt.kind != "command":
        remedy = "Answer it with `keys`. <esc> cancels it."
        raise ToolError("refused", "No key was pressed. A question or a menu is open.", remedy)
    return Typist(session, label)


TOOLS: tuple[Tool, ...] = (
    episode_tool("keys", Keys, _press),
    episode_tool("move", Move, _move, view="full"),
    episode_tool("travel", Travel, _travel, view="full"),
    episode_tool("command", Command, _command, view="full"),
    Tool("observe", Observe, lambda session, _: session.observe(), "reads", observes=True, view="state"),
)
