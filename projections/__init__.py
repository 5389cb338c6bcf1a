"""Projections: pure folds that compute a view from the log, with no I/O, clock or chance."""
