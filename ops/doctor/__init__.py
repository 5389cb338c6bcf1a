"""The checks of `longplay doctor`: of this machine, and of a model, which is asked to find out."""
