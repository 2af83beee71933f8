"""Separate recorders, each with its own start and sample rate offset (SRO), and dropouts.

Reading order: `offset`, `sro`, `matching`, `synchronisation`, `restoring`; then, for microphones
that are off at times, `silences`, `dropouts`, `filling`.
"""
