"""PyYAML's safe loader, made to refuse what it would misread or never finish."""

from typing import Any

import yaml

from paracap import limits
from paracap.errors import ParacapError
from paracap.text.display import quoted


class RecipeLoader(yaml.SafeLoader):
    """Its own errors begin with the line."""

    def __init__(self, text: str) -> None:
        super().__init__(text)
        self._depth = 0
        self._extents: dict[yaml.Node, tuple[int, int]] = {}  # values and depth, with aliases expanded

    def compose_node(self, parent: Any, index: Any) -> Any:
        line, is_alias = self.peek_event().start_mark.line + 1, self.check_event(yaml.AliasEvent)
        self._depth += 1
        self._check_extent(line, len(self._extents), self._depth)
        node: Any = super().compose_node(parent, index)
        self._depth -= 1
        if is_alias:
            if node not in self._extents:
                raise ParacapError(
                    f"line {line}: an alias stands inside its own anchor. Write the value out."
                )
            return node
        children = node.value if isinstance(node, yaml.SequenceNode) else []
        if isinstance(node, yaml.MappingNode):
            _refuse_repeated_keys(node)
            children = [value for _, value in node.value]
        extents = [self._extents[child] for child in children]
        values, depth = sum(one[0] for one in extents), max((one[1] for one in extents), default=0)
        self._extents[node] = (values + 1, depth + 1)
        self._check_extent(line, values, depth)
        return node

    def _check_extent(self, line: int, values: int, depth: int) -> None:
        if depth > limits.RECIPE_DEPTH:
            raise ParacapError(
                f"line {line}: nested over the limit of {limits.RECIPE_DEPTH} deep. Is it a recipe?"
            )
        if values > limits.RECIPE_VALUES:
            raise ParacapError(
                f"line {line}: over the limit of {limits.RECIPE_VALUES:,} values. Is it a recipe?"
            )


def _refuse_repeated_keys(mapping: yaml.MappingNode) -> None:
    first: dict[str, int] = {}
    for key, _ in mapping.value:
        line = key.start_mark.line + 1
        if key.tag == "tag:yaml.org,2002:merge" or not isinstance(key, yaml.ScalarNode):
            continue
        if key.value in first:
            raise ParacapError(
                f"line {line}: the key {quoted(key.value)} comes twice, first at line {first[key.value]}, "
                "and one would be lost. Join the two."
            )
        first[key.value] = line
