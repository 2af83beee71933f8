"""`spatial`: a cACGMM finds the sources, and a full-rank model separates them."""
