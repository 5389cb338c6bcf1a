"""The consumers, which follow the log into the world. Each is a fold and an output.

To add one, write one file or folder here, and name its module in `SERVED` below. `longplay serve` then
mounts its `routes`, behind the server's token. This whole consumer, as `trip_counts.py`, serves how often
the watchdogs of each run have tripped, for archived runs too:

    import contextlib
    from longplay.consumers.followers import HomeFollower
    from longplay.consumers.web.responses import json_response
    from longplay.schemas.events import WatchdogTripped
    from msgspec import Struct
    from starlette.routing import Route

    class TripCounts(Struct):
        version = 1  # Raise it whenever `apply` changes, or the old snapshot is served.
        by_run: dict[str, int] = {}

        def apply(self, event):
            if isinstance(event.data, WatchdogTripped):
                self.by_run[event.run] = self.by_run.get(event.run, 0) + 1

    @contextlib.asynccontextmanager
    async def routes(log, derived, archive):
        follower = HomeFollower(log, TripCounts, derived, archive, "the trip counts", lane="story")

        async def trips(request):
            return json_response((await follower.catch_up()).by_run)

        yield [Route("/trips", trips)]

The follower drops repeated and fenced events, keeps a snapshot, and starts anew on another log.
`ByRun` in `projections/fold.py` gives each run a projection of its own. A consumer that pushes, and waits
for no request, follows `in_background` around its `yield`, under a `Retry`: both are in `background.py`.
In the source, mypy also wants type annotations: copy them from `metrics/routes.py`.

One that writes a file or has its own process is not in `SERVED`. A command calls it, as `video` does.
To print a value of any run or export, a projection is enough: see docs/guide/analyse.md.
"""

# The modules here whose `routes` the server mounts.
SERVED = ("report.routes", "metrics.routes", "overlay.routes")
# Those of them that a program on the server's machine may read without the token.
OPEN = ("metrics.routes", "overlay.routes")
