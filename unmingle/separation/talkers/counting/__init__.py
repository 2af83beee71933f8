"""How many sources a recording holds."""
