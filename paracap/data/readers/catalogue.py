"""The annotated images, as other files may refer to them."""

from collections.abc import Sequence

from paracap.data.readers.annotations import Annotation
from paracap.data.readers.ids import IdIndex, canonical_id, canonical_ids, folder_of, id_as_text
from paracap.errors import ParacapError
from paracap.text.display import quoted


class Catalogue:
    """Finds an image by its id, or by the photo's file where the annotations give both, as COCO's do."""

    def __init__(self, annotations: Sequence[Annotation]) -> None:
        self._folder_of = {annotation.id: folder_of(annotation.name) for annotation in annotations}
        self._folders = set(self._folder_of.values()) - {""}
        self.ids = list(self._folder_of)
        self._by_id = IdIndex(self.ids)
        self._id_of_file = _ids_by_file(annotations)
        self._by_file = IdIndex(self._id_of_file)
        self.views = _views_by_id(annotations)
        """The photos of each image that lists its own, as a radiology study does."""
        self._id_of_view = {view: image_id for image_id, views in self.views.items() for view in views}
        self._by_view = IdIndex(self._id_of_view)

    def find_view(self, spelling: object) -> str | None:
        """One of `views`. A bare id is that of a whole image, though a view be called `2/1.png`."""
        if not self.views:
            return None
        may_be_id = id_as_text(spelling) == canonical_id(spelling) or (
            not folder_of(spelling) and "/" in next(iter(self._id_of_view))
        )
        if may_be_id and self._by_id.find(spelling):
            return None
        return self._by_view.find(spelling)

    def find(self, spelling: object) -> str | None:
        if view := self.find_view(spelling):
            return self._id_of_view[view]
        by_id = self._by_id.find(spelling)
        if by_id and self._is_in_another_folder(spelling, by_id):
            by_id = None
        file = self._by_file.find(spelling) if self._id_of_file else None
        by_file = None if file is None else self._id_of_file[file]
        if by_id and by_file and by_id != by_file:
            raise ParacapError(
                f"{quoted(spelling)} could be the image with the id {quoted(by_id)} or the one with the file "
                f"{quoted(file)}; say which column to go by with --id-column"
            )
        return by_id or by_file

    def _is_in_another_folder(self, spelling: object, image_id: str) -> bool:
        """`dogs/1.npz` is not `cats/1.jpg`, even where no `dogs/1.jpg` is annotated."""
        own = self._folder_of[image_id]
        return bool(own) and (folder := folder_of(spelling)) in self._folders and folder != own


def _views_by_id(annotations: Sequence[Annotation]) -> dict[str, list[str]]:
    """Empty if a photo is listed for two images, since it then stands for neither."""
    ids = [annotation.id for annotation in annotations for _ in annotation.views]
    listed = canonical_ids(view for annotation in annotations for view in annotation.views)
    pairs = dict.fromkeys(zip(ids, listed, strict=True))
    views: dict[str, list[str]] = {}
    for image_id, view in pairs:
        views.setdefault(image_id, []).append(view)
    return views if len(pairs) == len(set(listed)) else {}


def _ids_by_file(annotations: Sequence[Annotation]) -> dict[str, str]:
    """Empty if the file column turns out not to name one photo for each image."""
    filed = [annotation for annotation in annotations if annotation.file]
    try:
        files = canonical_ids(annotation.file for annotation in filed)
    except ParacapError:
        return {}
    first: dict[str, Annotation] = {}
    for annotation in filed:
        earlier = first.setdefault(annotation.id, annotation)
        if earlier.file != annotation.file and canonical_id(earlier.file) != canonical_id(annotation.file):
            raise ParacapError(
                f"the id {quoted(annotation.id)} is both {quoted(earlier.file)} ({earlier.place}) and "
                f"{quoted(annotation.file)} ({annotation.place}); go by the file names with --id-column"
            )
    id_of_file = {file: annotation.id for file, annotation in zip(files, filed, strict=True)}
    return id_of_file if len(id_of_file) == len(first) else {}
