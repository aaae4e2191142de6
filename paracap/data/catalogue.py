"""The annotated images, as other files may refer to them."""

from collections.abc import Sequence

from paracap.data.annotations import Annotation
from paracap.data.ids import IdIndex, canonical_ids
from paracap.errors import ParacapError
from paracap.text.display import quoted


class Catalogue:
    """Finds an image by its id, or by the photo's file name where the annotations give both, as COCO does."""

    def __init__(self, annotations: Sequence[Annotation]) -> None:
        self.ids = list(dict.fromkeys(annotation.id for annotation in annotations))
        self._by_id = IdIndex(self.ids)
        files = {annotation.id: annotation.file for annotation in annotations if annotation.file}
        self._id_of_file = _unique_files(files)
        self._by_file = IdIndex(self._id_of_file)

    def find(self, spelling: object) -> str | None:
        by_id = self._by_id.find(spelling)
        file = self._by_file.find(spelling) if self._id_of_file else None
        by_file = None if file is None else self._id_of_file[file]
        if by_id and by_file and by_id != by_file:
            raise ParacapError(
                f"{quoted(spelling)} could be the image with the id {quoted(by_id)} or the one with the file "
                f"{quoted(file)}; say which column to go by with --id-column"
            )
        return by_id or by_file


def _unique_files(files: dict[str, str]) -> dict[str, str]:
    """Image ids by file name; none if the column does not hold one name for each image after all."""
    try:
        id_of_file = dict(zip(canonical_ids(files.values()), files, strict=True))
    except ParacapError:
        return {}
    return id_of_file if len(id_of_file) == len(files) else {}
