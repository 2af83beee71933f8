"""Who is in a recording: how many sources, where and when they sound, and excerpts of them."""
