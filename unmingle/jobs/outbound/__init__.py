"""Requests to addresses that users name. An address may hold a secret, so nothing here logs one,
or puts any part of one into an error."""
