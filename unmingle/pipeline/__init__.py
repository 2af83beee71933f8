"""A whole job in order: admit it, prepare the recording, fit, separate and finish."""
