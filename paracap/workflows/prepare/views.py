"""Images of several photos, such as a radiology study's frontal and lateral views."""

import logging
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from paracap.data.features.checks import check_regions
from paracap.data.readers.catalogue import Catalogue
from paracap.data.records import ImageRegions, NamedRegions
from paracap.errors import ParacapError, located
from paracap.text.display import counted, listed, quoted

log = logging.getLogger(__name__)


def whole_images(found: Iterable[NamedRegions], catalogue: Catalogue) -> Iterator[NamedRegions]:
    """Pass regions on, holding a view back until the other views of its image have come."""
    waiting: dict[str, dict[str, ImageRegions]] = defaultdict(dict)
    place_of: dict[str, str] = {}
    for named in found:
        name, regions, place = named
        with located(f"{place}, image {quoted(name)}"):
            view = catalogue.find_view(name)
            image_id = view and catalogue.find(name)
            if view and image_id and len(views := catalogue.views[image_id]) > 1:
                if view in place_of:
                    raise ParacapError(f"features for this view are also at {place_of[view]}; keep one set")
                place_of[view], waiting[image_id][view] = place, check_regions(regions)
                if len(waiting[image_id]) < len(views):
                    continue
                named = named._replace(regions=_joined(list(map(waiting.pop(image_id).__getitem__, views))))
        yield named
    if absent := [
        view for image_id, own in waiting.items() for view in catalogue.views[image_id] if view not in own
    ]:
        log.warning(
            "An image needs all of its views, and %s did not come: %s.",
            counted(len(absent), "view"),
            listed(absent),
        )


def _joined(views: Sequence[ImageRegions]) -> ImageRegions:
    """Boxes are left out, since they lie in different photos."""
    if len(sizes := {view.features.shape[1] for view in views}) > 1:
        raise ParacapError(f"its views have {listed(sorted(sizes))} values a region; extract them alike")
    scores = [view.scores for view in views if view.scores is not None]
    features = np.concatenate([view.features for view in views])
    return ImageRegions(features, scores=np.concatenate(scores) if len(scores) == len(views) else None)
