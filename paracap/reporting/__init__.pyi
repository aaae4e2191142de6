from .attention import plot_attention as plot_attention
from .curves import plot_training as plot_training
from .regions import draw_regions as draw_regions
from .scores import plot_by_position as plot_by_position
from .scores import plot_gains as plot_gains
from .topics import plot_topics as plot_topics

GALLERY_IMAGES: int
