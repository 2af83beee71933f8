"""Simulated rooms and scenes, for benchmarks, training and experiments. It is not installed.

A scene is made in three steps: `layout` places microphones and sources in a room, `room` or
`hybrid` gives the room impulse responses between them, and `scene` turns dry `sources` into
images and noise. Lengths are in metres, times in seconds and angles in degrees.
"""
