// Holds the game paused whenever it has run as many ticks as limit.nut allows. A negative limit is none.
// The game gives a script one turn after each tick, and goes on giving turns while paused.
// Each of Pause, Unpause and Sleep(1) ends the turn, which costs more than the tick did. So far from the
// limit it sleeps for whole days, and then sets its count by the calendar, in case somebody paused meanwhile.
// For a clip of the video, it also scrolls the view, and holds the game back at a gate. Neither changes play.
const DAY = 74;

class LongplayClock extends GSController {
	function Start() {
		local ticks = 0;
		local holding = null; // Unknown: a loaded game may be held already.
		local today = null;
		local dayZero = null; // What the count would have been at the start of the calendar.
		local scrolls = 0;
		::limit <- 0;
		::gate <- 0;
		this.Sleep(1); // Until the world is generated.
		while (true) {
			if (!GSGame.IsPaused()) ticks++;
			local dawn = today != null && today != GSDate.GetCurrentDate();
			today = GSDate.GetCurrentDate();
			if (dawn && dayZero == null) dayZero = ticks - DAY * today;
			if (dawn) ticks = dayZero + DAY * today;
			if (ticks >= ::limit || ticks >= ::gate) require("limit.nut");
			// The game would end a turn that used up its operations, and that tick would go uncounted.
			while (ticks >= ::gate && ticks < ::limit && this.GetOpsTillSuspend() > 500) require("limit.nut");
			if (::scroll[0] > scrolls) {
				scrolls = ::scroll[0];
				GSViewport.ScrollTo(::scroll[1]);
			}
			local hold = ::limit >= 0 && ticks >= ::limit;
			local days = (min(::limit, ::gate) - ticks) / DAY - 2;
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
