// Holds the game paused whenever it has run as many ticks as limit.nut allows. A negative limit is none.
// The game gives a script one turn after each tick, and goes on giving turns while paused.
// Each of Pause, Unpause and Sleep(1) ends the turn, which costs more than the tick did. So far from the
// limit it sleeps for whole days, and then sets its count by the calendar, in case somebody paused meanwhile.
const DAY = 74;

class LongplayClock extends GSController {
	function Start() {
		local ticks = 0;
		local holding = null; // Unknown: a loaded game may be held already.
		local today = null;
		local dayZero = null; // What the count would have been at the start of the calendar.
		::limit <- 0;
		this.Sleep(1); // Until the world is generated.
		while (true) {
			if (!GSGame.IsPaused()) ticks++;
			local dawn = today != null && today != GSDate.GetCurrentDate();
			today = GSDate.GetCurrentDate();
			if (dawn && dayZero == null) dayZero = ticks - DAY * today;
			if (dawn) ticks = dayZero + DAY * today;
			if (ticks >= ::limit) require("limit.nut");
			local hold = ::limit >= 0 && ticks >= ::limit;
			local days = (::limit - ticks) / DAY - 2;
			if (hold != holding) {
				if (hold) GSGame.Pause();
				else GSGame.Unpause();
			} else if (dawn && days > 0) {
				this.Sleep(days * DAY - 1);
				ticks += days * DAY - 2;
				today = null;
			} else this.Sleep(1);
			holding = hold;
		}
	}

	function Save() { return {}; }
	function Load(version, data) {}
}
