"""Methods against each other on a folder of scenes. Start at `trials`."""
