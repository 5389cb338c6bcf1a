"""Who `longplay serve` lets in: its token, its open routes and its cookie."""

import ssl
from urllib.parse import urlsplit

import httpx2

from support import browser

OPEN = ("metrics", "overlay", "overlay/overlay.js", "overlay/overlay.css", "overlay/feed")
NO_AUTHORITIES = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)  # Loading them takes longer than a plain request.
CHANGE = {"X-Longplay": "1"}


def status(url, method="GET", **headers):
    with httpx2.stream(
        method, url, headers=headers, trust_env=False, verify=NO_AUTHORITIES, timeout=60
    ) as answer:
        return answer.status_code


def test_by_default_only_the_metrics_and_the_overlay_need_no_token(site):
    assert site.link == f"http://127.0.0.1:{urlsplit(site.url).port}/?token={site.token}"
    for path in ("", "queue", "report", "report.json", "api/runs", "api/queue", "static/main.js"):
        assert (status(site.url + path), status(f"{site.url}{path}?token={site.token}")) == (401, 200), path
    for path in ("api/runs/x/stop", "api/queue/entries", "api/queue/entries/1/cancel", "metrics"):
        assert status(site.url + path, "POST", **CHANGE) == 401, path
    for path in (*OPEN, "overlay/stream"):
        assert status(site.url + path) == 200, path
    assert "set-cookie" not in httpx2.get(f"{site.url}overlay?token=wrong", trust_env=False).headers


def test_open_routes_are_closed_to_other_names_proxies_and_other_sites(site):
    port = urlsplit(site.url).port
    for path in ("metrics", "overlay/feed"):
        for headers, expected in (
            ({"Host": f"localhost:{port}", "Origin": f"http://localhost:{port}"}, 200),
            ({"Host": f"[::1]:{port}"}, 200),
            ({"Host": f"rebound.invalid:{port}"}, 401),
            ({"Host": f"localhost.rebound.invalid:{port}"}, 401),
            ({"Host": f"rebound.invalid@localhost:{port}"}, 400),
            ({"X-Forwarded-For": "192.0.2.7"}, 401),
            ({"Forwarded": "for=192.0.2.7"}, 401),
            ({"Origin": "http://other.invalid"}, 403),
            ({"Origin": f"http://127.0.0.1:{port + 1}"}, 403),
            ({"Origin": "null"}, 403),
        ):
            assert status(site.url + path, **headers) == expected, (path, headers)
    assert status(site.link, Origin="http://other.invalid") == 403
    answer = httpx2.get(site.link, headers={"Host": "games.invalid"}, trust_env=False)
    assert answer.status_code == 200
    assert "default-src 'none'" in answer.headers["content-security-policy"]


def test_the_cookie_reads_but_changes_nothing(site):
    cookie = httpx2.get(site.link, trust_env=False).headers["set-cookie"].partition(";")[0]
    cancel = f"{site.url}api/queue/entries/1/cancel"
    assert status(f"{site.url}queue", Cookie=cookie) == 200
    assert status(cancel, "POST", Cookie=cookie, **CHANGE) == 401
    assert status(f"{cancel}?token={cookie.partition('=')[2]}", "POST", **CHANGE) == 401
    assert status(f"{cancel}?token={site.token}", "POST", **CHANGE) == 400  # There is no such entry.


def test_a_spectators_link_does_not_open_the_controls(site):
    spectators = browser.serve(site.cli, "--read-only")
    assert status(spectators.link) == 200
    assert status(f"{site.url}?token={spectators.token}") == 401
    spectators.terminate()
