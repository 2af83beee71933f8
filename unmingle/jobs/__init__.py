"""Jobs: their records, their audio, and the queue that tells workers of them."""
