"""Blind separation. `arrays` defines the axes, `engine` runs a method over a recording."""
