"""The agent's role in a run: a referee, and the player that it lets play.

- The referee holds any player to a turn's rules. `referee.py` has the turn loop and `TurnPlayer`,
  `turn_rules.py` the rules as pure functions, `briefing.py` what a player is told each turn, and
  `memory.py` the tools that never reach the game.
- The built-in player talks to a model. `model_player.py` keeps its context, `model_caller.py` gets
  one reply through retries and outages, and `model_client.py` sends one request.
- `agent.py` joins the two. Neither has state but the log, which they share through `state.AgentLog`.
- `outside/` has the other player, which stands for a user's own agent.
"""
