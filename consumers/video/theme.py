"""The video's colours."""

NIGHT, PANEL, LINE, SHADE = "#0b0e14", "#141922", "#2a3242", "#0b0e14ee"
BRIGHT, PLAIN, DIM = "#f2f5fa", "#c3cad8", "#7f8aa0"
BLUE, GREEN, AMBER, RED, VIOLET = "#5cb3ff", "#56d48b", "#ffc24b", "#ff6b6b", "#b79cff"
