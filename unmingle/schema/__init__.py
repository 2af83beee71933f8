"""What is asked for and what is reported: options, limits and metrics."""
