"""The starter suite, which is a series' file that comes with Longplay."""

import importlib.util
from pathlib import Path
from typing import Any

from longplay.ops.config import settings
from longplay.ops.series import file
from longplay.schemas.errors import UsageError

NAME = "starter"
FILE = Path(__file__).with_name("starter.toml")
_MODULES = ("ale_py", "cloudpickle", "crafter", "gymnasium", "minigrid")  # Those of the extra `starter`.


def file_of(argument: str) -> Path:
    """The file that a command's argument stands for. A user's file of the suite's name is `./starter`."""
    return FILE if argument == NAME else Path(argument)


def series_from(argument: str, flags: dict[str, Any]) -> file.SeriesFile:
    """The series that a command's argument stands for: a user's file, or the suite."""
    if argument != NAME:
        return file.load(Path(argument), flags)
    if missing := [module for module in _MODULES if importlib.util.find_spec(module) is None]:
        raise UsageError(
            f"The starter suite needs {', '.join(missing)}. Install them: pip install 'longplay[starter]'"
        )
    if not flags.get("models"):
        raise UsageError("The starter suite needs players. Add --model PROVIDER:NAME for each.")
    return file.from_table(settings.read_table(FILE), flags, Path(NAME))
