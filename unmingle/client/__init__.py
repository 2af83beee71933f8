"""A client of the HTTP API. Start at `calls`."""
