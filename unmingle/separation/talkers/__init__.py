"""Who is in a recording: how many sources, and the excerpts that show them all."""
