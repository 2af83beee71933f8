"""Permutation alignment: each aligner puts the sources of all bins into one order."""
