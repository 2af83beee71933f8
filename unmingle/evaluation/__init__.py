"""Scores against references: BSS Eval and MER. They read recordings in blocks, and no files."""
