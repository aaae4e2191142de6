"""Pictures of what a model wrote and how it scored. Each plot is a matplotlib figure."""

from typing import TYPE_CHECKING

from paracap.lazy import lazy_exports

if TYPE_CHECKING:
    from paracap.reporting.attention import plot_attention
    from paracap.reporting.curves import plot_training
    from paracap.reporting.regions import draw_regions
    from paracap.reporting.scores import plot_by_position, plot_gains
    from paracap.reporting.topics import plot_topics

GALLERY_IMAGES = 200  # a report's default: about 10 MB with photos

__all__ = ["draw_regions", "plot_attention", "plot_by_position", "plot_gains", "plot_topics", "plot_training"]

__getattr__ = lazy_exports(
    __name__,
    {
        "draw_regions": ".regions",
        "plot_attention": ".attention",
        "plot_by_position": ".scores",
        "plot_gains": ".scores",
        "plot_topics": ".topics",
        "plot_training": ".curves",
    },
)
