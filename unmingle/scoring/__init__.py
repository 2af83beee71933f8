"""How good a separation is. Scoring reads recordings in blocks and knows no files."""
