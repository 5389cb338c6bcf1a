"""A copy of Longplay's source, to be changed as a later release might change it."""

import shutil

from support.cli import ROOT


def copy_of_the_source(folder):
    """Returns the package's folder, `longplay` in `folder`."""
    package = folder / "longplay"
    for name in ("broker", "consumers", "ops", "producers", "projections", "replay", "schemas"):
        shutil.copytree(ROOT / name, package / name)
    (package / "__init__.py").touch()
    return package
