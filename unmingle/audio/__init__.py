"""Reading, checking and writing recordings, a block at a time."""
