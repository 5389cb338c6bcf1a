"""Reading one line of text with Tesseract.

Its confidence alone tells little: it can be sure of a wrong digit. So it reads each line at several sizes,
and a value counts only if the readings agree on it.
"""

import io
import subprocess
import threading
from collections import Counter
from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TYPE_CHECKING, NamedTuple

from longplay.broker.system import children
from longplay.producers.game import UnreadableError
from longplay.schemas.errors import LongplayError, UsageError
from longplay.schemas.text import one_line

if TYPE_CHECKING:
    from PIL.Image import Image

# The height in pixels to which each reading scales the text, and how much it stretches it sideways.
_SIZES = ((20, 1.0), (24, 1.5), (26, 1.2), (32, 1.0), (40, 1.3))
_LEAST_AGREEING = 3
_LEAST_CONTRAST = 32  # Of 255. A region with less is blank.
_LEAST_HEIGHT = 5  # Smaller marks are not text.
_BORDER = 6
_TESSERACT_SECONDS = 60
_REMEMBERED = 4096


class Line(NamedTuple):
    """One reading of a line, and Tesseract's confidence in its least sure word, from 0 to 1."""

    text: str
    confidence: float


def find_tesseract() -> str:
    """Tesseract's path. Raises UsageError if it is not installed."""
    if program := children.find_program("tesseract"):
        return program
    raise UsageError("Reading text from the screen needs `tesseract` on PATH: apt-get install tesseract-ocr")


class Ocr:
    """Reads regions on a thread of its own, and each set of pixels only once."""

    def __init__(self) -> None:
        self._worker = ThreadPoolExecutor(1, "ocr")
        self._lock = threading.Lock()
        self._jobs: dict[tuple[object, ...], Future[list[Line]]] = {}  # The last that was asked for is last.

    def lines(self, region: "Image", alphabet: str, seconds: float | None) -> list[Line] | None:
        """The region's readings, or None if they take more than `seconds`.

        Whoever will not wait adds no work to a busy worker, so that it never falls behind a changing screen.
        """
        key = (hash(region.tobytes()), region.size, alphabet)
        with self._lock:
            if (job := self._jobs.pop(key, None)) is None:
                if seconds is not None and not all(other.done() for other in self._jobs.values()):
                    return None
                job = self._worker.submit(read_lines, region, alphabet)
            self._jobs[key] = job
            if len(self._jobs) > _REMEMBERED:
                del self._jobs[next(iter(self._jobs))]
        try:
            return job.result(seconds)
        except TimeoutError:
            return None
        except UnreadableError as error:
            if error.status == "torn":  # The machine was busy, so the same pixels may be read next time.
                with self._lock:
                    self._jobs.pop(key, None)
            raise UnreadableError(error.status, str(error)) from None  # The stored one would grow.


def agreed(lines: Sequence[Line], extract: Callable[[str], str | None], confidence: float) -> str:
    """What `extract` takes from most of the readings, if it takes nothing else from any."""
    taken = [(part, line) for line in lines if (part := extract(line.text)) is not None]
    read = " or ".join(map(repr, dict.fromkeys(line.text for line in lines)))
    if len(taken) < _LEAST_AGREEING:
        raise _doubt(f"It reads as {read}, which does not fit its `pattern` and `type`.")
    if len({part.replace(" ", "") for part, _ in taken}) > 1:
        raise _doubt(f"It reads as {read}.")
    if (best := max(line.confidence for _, line in taken)) < confidence:
        raise _doubt(f"It reads as {read}, with a `confidence` of only {best:.2f}.")
    return Counter(part for part, _ in taken).most_common(1)[0][0]


def read_lines(region: "Image", alphabet: str = "") -> list[Line]:
    """The region's text, once for each size."""
    from PIL.Image import Resampling

    if (text := _dark_on_white(region)) is None:
        return [Line("", 1)] * len(_SIZES)
    scales = [(height / (text.height - 2 * _BORDER - 2), stretch) for height, stretch in _SIZES]
    sizes = [(round(text.width * scale * stretch), round(text.height * scale)) for scale, stretch in scales]
    first, *others = (text.resize(size, Resampling.BICUBIC) for size in sizes)
    pages = io.BytesIO()
    first.save(pages, "TIFF", save_all=True, append_images=others)
    words: list[list[Line]] = [[] for _ in _SIZES]
    for row in _tesseract(pages.getvalue(), alphabet).splitlines()[1:]:
        _, page, *_, confidence, word = row.split("\t")
        if word.strip():
            words[int(page) - 1].append(Line(word.strip(), float(confidence) / 100))
    return [
        Line(" ".join(word.text for word in page), min((word.confidence for word in page), default=0))
        for page in words
    ]


def _dark_on_white(region: "Image") -> "Image | None":
    """The region's text alone, in a white border. None if the region is blank."""
    from PIL import ImageOps, ImageStat

    grey = region.convert("L")
    darkest, lightest = ImageStat.Stat(grey).extrema[0]
    if lightest - darkest < _LEAST_CONTRAST:
        return None
    grey = ImageOps.autocontrast(grey)
    if ImageStat.Stat(grey).median[0] < 128:
        grey = ImageOps.invert(grey)
    paper = ImageStat.Stat(grey).median[0]
    left, top, right, bottom = grey.point(lambda shade: 255 * (shade < 128)).getbbox() or (0, 0, 0, 0)
    room = max(1, (bottom - top) // 3)  # More than lies between most digits, where a cut would not show.
    if min(left, grey.width - right) < room or 0 in (top, grey.height - bottom):
        raise _doubt(
            f"Its text may be cut off. Leave {room} clear pixels beside it, and one above and below."
        )
    if bottom - top < _LEAST_HEIGHT:
        raise _doubt("Its region has a mark that is too small to read.")
    text = grey.crop((left - 1, top - 1, right + 1, bottom + 1))
    return ImageOps.expand(text.point(lambda shade: min(255, shade * 255 // paper)), _BORDER, 255)


def _tesseract(pages: bytes, alphabet: str) -> str:
    """Tesseract's table of the words in a TIFF file whose pages are single lines."""
    command = [
        find_tesseract(),
        "stdin",
        "stdout",
        "--psm",
        "7",
        "--dpi",
        "300",
        "-c",
        "tessedit_do_invert=0",
    ]
    if alphabet:
        command += ["-c", f"tessedit_char_whitelist={alphabet} "]
    environment = children.bare_environment({"OMP_THREAD_LIMIT": "1"})  # More are slower on so little text.
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with children.start([*command, "tsv"], env=environment, **pipes) as process:
        try:
            table, errors = process.communicate(pages, _TESSERACT_SECONDS)
        except subprocess.TimeoutExpired:
            children.kill(process)
            raise UnreadableError("torn", f"Tesseract did not read it in {_TESSERACT_SECONDS} s.") from None
    if process.returncode:
        said = one_line(errors.decode(errors="replace"), 300)
        raise LongplayError(f"Tesseract failed: {said} Check that it is installed with its English data.")
    return table.decode()


def _doubt(reason: str) -> UnreadableError:
    return UnreadableError("unavailable", reason)
