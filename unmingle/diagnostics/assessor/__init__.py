"""Says with no reference when each track sounds, and how good it is. Start at `assessor`."""
