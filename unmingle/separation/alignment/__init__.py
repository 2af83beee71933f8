"""Aligners: each puts the sources of all bins into one order."""
