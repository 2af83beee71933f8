"""What every other package builds on: errors, progress, and recordings read in blocks."""
