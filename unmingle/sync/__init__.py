"""Separate recorders, each with its own start and sample rate offset (SRO), and what channels hold.

Reading order: `offset`, `sro`, `steps`, `matching`, `synchronisation`, `restoring`; then
`snapshots`, `wiring`, `mixes`, `gains`, `bandwidths`; and for microphones that are off at times,
`silences`, `dropouts`, `filling`.
"""
