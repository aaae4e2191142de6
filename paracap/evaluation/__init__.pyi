from .chair import Chair as Chair
from .image_text import ImageText as ImageText
from .supported import Supported as Supported
