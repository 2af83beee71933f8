"""Two small networks that improve what `spatial` finds. Start at `refiner`."""
