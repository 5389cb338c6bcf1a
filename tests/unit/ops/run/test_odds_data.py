"""What a fit says that it rests on."""

from collections import Counter

from longplay.ops.run import odds_data
from longplay.projections.outside_agent import OutsideAgent
from support.odds import history


def test_agents_of_one_name_are_listed_apart_if_their_set_ups_differ():
    set_ups = [("none", "aa"), ("none", "aa"), ("sandbox", "aa"), ("sandbox", "bb")]
    runs = []
    for number, (confinement, command) in enumerate(set_ups):
        agent = OutsideAgent("mine", None, True, confinement=confinement, command=command)
        runs.append(history(f"run{number}", True, [{"gold": number}], model="agent:mine", agent=agent))
    assert odds_data.describe(runs, Counter(), ["gold"]).models == [
        "agent:mine (in a sandbox, command aa)",
        "agent:mine (in a sandbox, command bb)",
        "agent:mine (not confined, command aa)",
    ]
