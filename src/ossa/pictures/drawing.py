"""What all pictures share: their size, their lettering, and the colour of what needs a look."""

import numpy as np
from PIL import ImageDraw

Colour = tuple[int, int, int]
MARKED: Colour = (230, 0, 200)
# In pixels: a column of a journal, at 300 an inch.
SIDE = 1040
# In pixels: still legible with three pictures in a row.
_LETTERS = 36


def write(draw: ImageDraw.ImageDraw, middle: np.ndarray, text: str, colour: Colour = (0, 0, 0)) -> None:
    """Text with a white edge, which shows on any ground."""
    draw.text(tuple(middle), text, colour, font_size=_LETTERS, anchor="mm", stroke_width=3, stroke_fill="white")
