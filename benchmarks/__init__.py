"""Measurements of quality and speed. Each prints Markdown: `python -m benchmarks.NAME --help`."""
