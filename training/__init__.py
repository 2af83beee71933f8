"""From a folder of speech to the refiner's weights. Start at `__main__`."""
