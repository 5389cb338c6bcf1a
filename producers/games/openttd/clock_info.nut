// Tells OpenTTD about the script in clock_main.nut.
class LongplayClockInfo extends GSInfo {
	function GetAuthor() { return "Longplay"; }
	function GetName() { return "LongplayClock"; }
	function GetShortName() { return "LPCK"; }
	function GetDescription() { return "Pauses the game on an exact tick."; }
	function GetVersion() { return 1; }
	function GetDate() { return "2026-01-01"; }
	function GetAPIVersion() { return "13"; }
	function CreateInstance() { return "LongplayClock"; }
}

RegisterGS(LongplayClockInfo());
