"""Trains the two small networks that find the talkers: the speech detector and the judge."""
