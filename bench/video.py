"""The CPU that rendering costs, beside what the codec alone takes for the same frames."""

import asyncio
import functools
from fractions import Fraction
from pathlib import Path

import av
from av.video.frame import PictureType

from bench.rig import Rig, Row, own_cpu, require
from longplay.consumers.video import mp4
from longplay.consumers.video.render import Options, render
from longplay.replay.export import Export


def _transcode(source: Path, target: Path) -> None:
    with av.open(source) as video, target.open("wb") as file:
        stream = video.streams.video[0]
        encoder = mp4.Encoder(file, (stream.width, stream.height))
        with encoder.container:
            for frame in video.decode(stream):
                tick = round(frame.time * mp4.FRAME_RATE)
                frame.time_base, frame.pict_type = 1 / Fraction(mp4.FRAME_RATE), PictureType.NONE
                encoder.write(frame, tick)
            encoder.drain()
        require(encoder.frames == stream.frames > 1, f"{encoder.frames} frames")


def measure(rig: Rig) -> list[Row]:
    rows = []
    for game in ("openttd", "trek"):
        log, made = rig.folder / f"{game}.longplay", rig.folder / "made.mp4"
        with rig.home() as home:
            home.longplay("run", game, "-m", "baseline:script", "--seed=3", "--run-id", game)
            home.longplay("export", game, "-o", log)
        ours, codec = rig.medians(
            functools.partial(own_cpu, functools.partial(_render, log, made)),
            functools.partial(own_cpu, functools.partial(_transcode, made, rig.folder / "again.mp4")),
        )
        rows.append(
            Row(f"Rendering a video of {game}, CPU", "s", ours, "PyAV on the same frames", codec, 1.5)
        )
    return rows


def _render(log: Path, path: Path) -> None:
    asyncio.run(render(Export(log), path, Options()))
