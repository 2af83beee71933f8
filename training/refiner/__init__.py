"""Trains the refiner. `python -m training` runs it."""
