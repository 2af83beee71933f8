"""Trains the networks that say, with no reference, when each track sounds and how good it is."""
