import concurrent.futures
import stat

import pytest

from longplay.ops.config import tokens
from longplay.schemas.errors import UsageError


def test_servers_that_start_at_once_share_one_private_token(tmp_path):
    with concurrent.futures.ThreadPoolExecutor(16) as pool:
        [token] = set(pool.map(tokens.from_home, [tmp_path] * 16, [False] * 16))
    file = tmp_path / "broker" / "serve.token"
    assert [stat.S_IMODE(path.stat().st_mode) for path in (file.parent, file)] == [0o700, 0o600]
    file.write_bytes(f"\ufeff{token}\r\n".encode())
    assert tokens.from_home(tmp_path, False) == token
    file.write_bytes(b"")
    assert tokens.from_home(tmp_path, False) not in ("", token)
    file.write_bytes(b"\xffshort")
    with pytest.raises(UsageError, match=r"serve\.token must hold 16 or more.*Delete it"):
        tokens.from_home(tmp_path, False)
