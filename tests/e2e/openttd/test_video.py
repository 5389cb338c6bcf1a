import asyncio

import pytest

from longplay.consumers.video.render import Options, _Passes
from longplay.replay.export import Export


@pytest.mark.heavy
@pytest.mark.timeout(900)
def test_most_of_the_scripts_video_is_its_company_and_filming_changes_no_play(cli, tmp_path):
    async def shots():
        await passes.plan()
        return [shot async for shot in passes._shots(passes._editor())]

    cli.json("run", "openttd", "--model", "baseline:script", "--run-id", "filmed")
    cli.json("export", "filmed", "-o", tmp_path / "filmed.longplay")
    passes = _Passes(Export(tmp_path / "filmed.longplay"), Options(), None)

    clips = [shot for shot in asyncio.run(shots()) if shot.speed]

    assert sum(shot.end - shot.start for shot in clips) > 0.6 * passes.end
    assert max(shot.speed for shot in clips) < 10
    assert clips[0].scene.clock < 100 and clips[-1].scene.clock > 1800
    cli.json("verify", "filmed", "--rerun")
