"""Mixing estimators: each finds the columns of every bin's mixing matrix."""
