// Holds the game paused whenever it has run as many ticks as limit.nut allows. A negative limit is none.
// The game gives a script one turn after each tick, and goes on giving turns while paused.
// Each of Pause, Unpause and Sleep(1) ends the turn.
class LongplayClock extends GSController {
	function Start() {
		local ticks = 0;
		local holding = null; // Unknown: a loaded game may be held already.
		::limit <- 0;
		this.Sleep(1); // Until the world is generated.
		while (true) {
			if (!GSGame.IsPaused()) ticks++;
			if (ticks >= ::limit) require("limit.nut");
			local hold = ::limit >= 0 && ticks >= ::limit;
			if (hold == holding) this.Sleep(1);
			else if (hold) GSGame.Pause();
			else GSGame.Unpause();
			holding = hold;
		}
	}

	function Save() { return {}; }
	function Load(version, data) {}
}
