"""Each thing that a hand does on the image, as one small unit: press, move, release."""
