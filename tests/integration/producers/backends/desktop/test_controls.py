from types import SimpleNamespace

import msgspec
import pytest

from longplay.producers.backends.desktop import raw
from longplay.producers.backends.desktop.controls import Controls, GestureStep, KeyPolicy
from longplay.producers.game import InputBlockedError
from longplay.schemas.game import Input

KEYS = KeyPolicy(["ctrl+s", "escape", "backspace"], typeable="fundA!é", forbidden_words=["fund"])


def controls_for(screen, game, given=False, **options):
    return Controls(screen.window(game, given), KEYS, delay=0, **options)


def pressed(game):
    return [event[1] for event in game.events() if event[0] == "down"]


def test_mouse_gestures_arrive_in_window_coordinates(screen):
    game, log = screen.client(), []
    controls = controls_for(screen, game, announce=log.append)
    controls.click(199, 149, "right")
    controls.drag(20, 30, 40, 50)
    controls.scroll(15, 16, -2)
    controls.move(0, 0)
    assert game.events() == [
        *[("down", 3, 199, 149), ("up", 3, 199, 149), ("down", 1, 20, 30), ("up", 1, 40, 50)],
        *[("down", 5, 15, 16), ("up", 5, 15, 16)] * 2,
    ]
    assert log == [
        Input("click", ((199, 149),), "right"),
        Input("drag", ((20, 30), (40, 50)), "left"),
        Input("scroll", ((15, 16),), "-2"),
        Input("move", ((0, 0),)),
    ]


def test_a_modifier_is_held_for_the_whole_of_a_click_or_a_drag(screen):
    game, log = screen.client(), []
    controls = controls_for(screen, game, announce=log.append)
    controls.click(5, 6, modifier="ctrl")
    controls.drag(20, 30, 40, 50, "right", "shift")
    assert game.events() == [
        *[("down", "Control_L"), ("down", 1, 5, 6), ("up", 1, 5, 6), ("up", "Control_L")],
        *[("down", "Shift_L"), ("down", 3, 20, 30), ("up", 3, 40, 50), ("up", "Shift_L")],
    ]
    assert [gesture.detail for gesture in log] == ["ctrl+left", "shift+right"]


def test_keys_arrive_with_their_modifiers_and_are_released(screen):
    game = screen.client()
    controls = controls_for(screen, game)
    controls.key("Ctrl+S")
    assert game.events() == [("down", "Control_L"), ("down", "s"), ("up", "s"), ("up", "Control_L")]
    controls.type("Ad!")
    assert pressed(game) == ["Shift_L", "a", "d", "Shift_L", "1"]


def test_refused_input_is_neither_announced_nor_sent(screen):
    game, log = screen.client(), []
    controls = controls_for(screen, game, announce=log.append)
    for gesture, reason in [
        (lambda: controls.click(200, 0), "outside"),
        (lambda: controls.drag(5, 5, -1, 5), "outside"),
        (lambda: controls.click(5, 5, "fourth"), "button"),
        (lambda: controls.click(5, 5, modifier="alt"), "ctrl or shift"),
        (lambda: controls.scroll(5, 5, 10**6), "too far"),
        (lambda: controls.key("`"), "not allowed"),
        (lambda: controls.key("alt+f4", trusted=True), "system shortcut"),
        (lambda: controls.type("d`"), "not allowed"),
        (lambda: controls.type("Afund"), "cheat"),
        (lambda: controls.type("dé"), "no key"),
    ]:
        with pytest.raises(InputBlockedError, match=reason):
            gesture()
    assert (log, game.events()) == ([], [])


def test_a_cheat_cannot_be_spread_over_gestures_but_the_games_own_code_may_type_anything(screen):
    game = screen.client()
    controls = controls_for(screen, game)
    controls.type("fu")
    controls.key("escape")
    controls.key("n")
    for _ in range(2):
        with pytest.raises(InputBlockedError, match="cheat"):
            controls.key("d")
    assert pressed(game) == ["f", "u", "Escape", "n"]
    controls.key("backquote", trusted=True)
    controls.type("fund\n", trusted=True)
    assert pressed(game) == ["grave", "f", "u", "n", "d", "Return"]


def test_a_pause_between_its_letters_does_not_hide_a_cheat(screen):
    controls = controls_for(screen, screen.client())
    controls.type("fu")
    controls.key("p", trusted=True)
    with pytest.raises(InputBlockedError, match="cheat"):
        controls.type("nd")


def test_nothing_is_sent_when_the_announcement_fails(screen):
    def stopped(gesture):
        raise InputBlockedError("Stopped.")

    game = screen.client()
    controls = controls_for(screen, game, announce=stopped)
    for gesture in (lambda: controls.click(20, 20), lambda: controls.key("escape")):
        with pytest.raises(InputBlockedError, match="Stopped"):
            gesture()
    assert game.events() == []


def test_settle_sees_each_step_and_a_failure_in_it_releases_the_button(screen):
    game, steps = screen.client(), []
    controls = controls_for(screen, game, settle=steps.append)
    controls.drag(20, 20, 30, 30)
    assert steps == [
        GestureStep("move", (20, 20)),
        GestureStep("press", (20, 20), "left"),
        GestureStep("move", (30, 30)),
        GestureStep("release", (30, 30), "left"),
    ]
    game.events()

    def interrupt(step):
        if step.kind == "press":
            raise KeyboardInterrupt

    controls.settle = interrupt
    with pytest.raises(KeyboardInterrupt):
        controls.click(20, 20)
    assert game.events() == [("down", 1, 20, 20), ("up", 1, 20, 20)]


def test_a_cover_blocks_clicks_unless_it_lets_them_through(screen):
    game, cover = screen.client(), screen.client((100, 50, 50, 50))
    controls = controls_for(screen, game)
    with pytest.raises(InputBlockedError, match="covers"):
        controls.click(20, 20)
    controls.click(60, 60)
    cover.order("let_clicks_through")
    controls.click(20, 20)
    assert ([event[2:] for event in game.events()[::2]], cover.events()) == ([(60, 60), (20, 20)], [])


def test_a_change_between_the_move_and_the_press_stops_the_click(screen):
    game, other = screen.client(), screen.client((400, 300, 50, 50))
    controls = controls_for(screen, game, settle=lambda step: other.order("warp", to=(410, 310)))
    with pytest.raises(InputBlockedError, match="moved the mouse"):
        controls.click(20, 20)
    controls.settle = lambda step: other.order("configure", x=100, y=50)
    with pytest.raises(InputBlockedError, match="covers"):
        controls.click(20, 20)
    assert game.events() == other.events() == []


def test_focus_is_taken_on_a_private_display_and_never_on_a_users(own_screen):
    game, other = own_screen.client(), own_screen.client((400, 300, 50, 50))
    other.order("focus")
    users = controls_for(own_screen, game, given=True)
    for gesture in (lambda: users.key("escape"), lambda: users.click(20, 20)):
        with pytest.raises(InputBlockedError, match="focus"):
            gesture()
    assert "focus" in users.blocked()
    controls_for(own_screen, game).key("escape")
    assert users.blocked() is None
    users.key("escape")
    assert (pressed(game), other.events()) == (["Escape", "Escape"], [])

    other.order("hold_ctrl")
    with pytest.raises(InputBlockedError, match="modifier"):
        users.key("escape")


def test_a_changed_window_takes_no_input(screen):
    game = screen.client()
    controls = controls_for(screen, game)
    for order, changes, reason in [
        ("configure", {"x": -100}, "off the screen"),
        ("configure", {"height": 100}, "now 200x100"),
        ("hide", {}, "hidden"),
    ]:
        game.order(order, **changes)
        with pytest.raises(InputBlockedError, match=reason):
            controls.click(20, 20)
    assert game.events() == []


def test_the_raw_tools_drive_a_sessions_controls(screen):
    game = screen.client()
    session = SimpleNamespace(controls=controls_for(screen, game))
    calls = [{"x": 20, "y": 21}, {"x1": 20, "y1": 20, "x2": 30, "y2": 30, "button": "right"}, {"key": "esc"}]
    for tool, arguments in zip(tools := (raw.click, raw.drag, raw.key_tool(KeyPolicy())), calls, strict=True):
        result = tool.run(session, msgspec.convert(arguments, tool.arguments))
        assert (result.status, result.picture) == ("ok", True)
        assert set(tool.pixels) <= tool.spec().parameters["properties"].keys()
    assert pressed(game) == [1, 3, "Escape"]
    assert [tool.spec().pixels for tool in tools] == [True, True, False]


def test_a_moving_target_is_pressed_where_it_was_seen_last_or_not_at_all(screen):
    game, log = screen.client(), []
    controls = controls_for(screen, game, announce=log.append)
    assert controls.click_on(iter([(20, 30), (25, 60)]).__next__) == (25, 60)
    assert controls.click_on(iter([(20, 30), None]).__next__) is None
    assert controls.click_on(lambda: None) is None
    assert game.events() == [("down", 1, 25, 60), ("up", 1, 25, 60)]
    assert log == [
        Input("move", ((20, 30),)),
        Input("click", ((25, 60),), "left"),
        Input("move", ((20, 30),)),
    ]
