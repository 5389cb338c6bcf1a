import contextlib

import pytest


@pytest.fixture(scope="module")
def wine(tmp_path_factory):
    from support.wine import Wine

    with contextlib.closing(Wine(tmp_path_factory.mktemp("wine"))) as desktop:
        yield desktop
