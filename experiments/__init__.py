"""The experiments of the two papers. `make papers` runs them all."""
