"""Source estimators: each solves `x = A s` for s, given A."""
