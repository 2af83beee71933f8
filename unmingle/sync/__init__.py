"""Lining up files from separate recorders, which start and run as each one pleases.

Reading order: `clock`, `retiming`, `offset`, `drift`, `matching`, `lineup`, `returning`; then,
for microphones that are off at times, `silences`, `dropouts`, `gaps`.
"""
