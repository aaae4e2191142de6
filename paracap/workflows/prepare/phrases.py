"""A phrase for each region, from a file in any format of the annotations."""

from collections import defaultdict

from paracap.data.readers.annotations import Annotation, read_annotations
from paracap.data.readers.catalogue import Catalogue
from paracap.data.readers.formats.paths import Paths, all_existing, describe_paths
from paracap.errors import ParacapError
from paracap.text.display import counted, listed, quoted
from paracap.text.word_rules import WordRules


class RegionPhraseFiles:
    """An image's rows go with its regions, in their order. Rows of other images are skipped."""

    def __init__(self, paths: Paths, catalogue: Catalogue, encoding: str | None) -> None:
        self.name = describe_paths(all_existing(paths))
        self.rows: dict[str | None, list[Annotation]] = defaultdict(list)
        for row in read_annotations(paths, encoding=encoding, allow_empty=True, labels=True):
            self.rows[catalogue.find(row.name)].append(row)
        if not any(row.text.strip() for own in self.rows.values() for row in own):
            raise ParacapError(f"every phrase in {self.name} is empty; check that it is the file you meant")

    def require(self, ids: list[str]) -> None:
        if missing := [image for image in ids if image not in self.rows]:
            raise ParacapError(
                f"{self.name} has no phrases for {counted(len(missing), 'image')}: {listed(missing)}; "
                "give a row for each region of every image"
            )

    def of(self, image_id: str, regions: int, rules: WordRules) -> list[list[str]]:
        rows = self.rows[image_id]
        if len(rows) != regions:
            raise ParacapError(
                f"{rows[0].place}: the image {quoted(image_id)} has {counted(len(rows), 'phrase')} but "
                f"{counted(regions, 'region')}; give one for each region, in the regions' order"
            )
        return [rules.words(row.text) for row in rows]
