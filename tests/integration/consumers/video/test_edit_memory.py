"""The edit of a long run takes no more memory than that of a short one."""

import pickle

from longplay.consumers.video.edit import Editor
from support.video_log import MadeUpLog


def test_what_the_edit_holds_stops_growing():
    log, editor, sizes = MadeUpLog(), Editor(), []

    def measure():
        for event in log.stored:
            editor.feed(event)
        log.stored = []
        sizes.append(len(pickle.dumps(editor)))

    for turn in range(1000):
        log.think()
        log.wait(0.1)
        if turn % 20 == 0:
            measure()
    assert max(sizes[25:]) < 1.1 * max(sizes[:25])
    log.call("wait")
    sizes.clear()
    for _ in range(50):
        log.pass_time(7, running=True)
        measure()
    assert max(sizes[10:]) < 1.1 * max(sizes[:10])
