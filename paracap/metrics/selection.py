"""Which metrics a user asks for: ours by name, and their own by class path or instance."""

import inspect
from collections.abc import Iterable, Mapping, Sequence
from importlib import import_module
from typing import Any, NamedTuple

from paracap.errors import ParacapError
from paracap.metrics.base import Metric
from paracap.text.display import first_line, quoted

TOOLKIT_METRICS = ("bleu", "rouge_l", "cider", "meteor")
METRICS = (*TOOLKIT_METRICS, "sentence_level", "diagnostics")
# These need more than text: each with its class, and the argument that it cannot do without.
IMAGE_METRICS = {
    "chair": ("paracap.evaluation.Chair", "true_objects"),
    "image_text": ("paracap.evaluation.ImageText", "images"),
    "supported": ("paracap.evaluation.Supported", "images"),
}

Metrics = str | Metric | Sequence[str | dict[str, Any] | Metric]
"""Names, class paths, `{class_path, init_args}` and instances. One string has commas, or is a YAML list."""


class Selection(NamedTuple):
    names: tuple[str, ...]  # among METRICS, in that order
    instances: list[Metric]

    @property
    def needs_references(self) -> bool:
        return bool({*self.names} - {"diagnostics"}) or any(
            metric.needs_references for metric in self.instances
        )


def select_metrics(metrics: Metrics, options: Mapping[str, Mapping[str, Any]] | None = None) -> Selection:
    """Import and make those that are classes. `options` has the arguments for each of IMAGE_METRICS."""
    names, instances = set(), []
    for metric in metric_list(metrics):
        if not is_name(metric):
            instances.append(metric if isinstance(metric, Metric) else _instantiate(metric))
        elif (name := metric.lower().replace("-", "_")) not in (*METRICS, *IMAGE_METRICS):
            raise ParacapError(f"there is no metric {quoted(metric)}; {_CHOICES}")
        elif name not in names:
            names.add(name)
            instances += [_image_metric(name, options)] if name in IMAGE_METRICS else []
    if not (names or instances):
        raise ParacapError(f"no metric is named; {_CHOICES}")
    return Selection(tuple(name for name in METRICS if name in names), instances)


def metric_list(metrics: Metrics) -> list[Any]:
    """One entry for each metric. Nothing is imported."""
    given: Any = metrics
    if isinstance(given, str):
        given = _from_yaml(given) if given.lstrip().startswith(("[", "{")) else given.split(",")
    if isinstance(given, Mapping) or not isinstance(given, Iterable):
        return [given]
    return [one for one in (one.strip() if isinstance(one, str) else one for one in given) if one != ""]


def is_name(metric: object) -> bool:
    """Whether it stands for no class, so that nobody's code is run for it."""
    return isinstance(metric, str) and "." not in metric


_CHOICES = f"choose among {', '.join([*METRICS, *IMAGE_METRICS])}, or give a Metric's class path"


def _from_yaml(text: str) -> Any:
    import yaml  # Slow to import, and plain names do without it.

    try:
        return yaml.safe_load(text)
    except yaml.YAMLError as error:
        raise ParacapError(f"the metrics {quoted(text)} are no YAML list ({first_line(error)})") from None


def _image_metric(name: str, options: Mapping[str, Mapping[str, Any]] | None) -> Metric:
    class_path, needed = IMAGE_METRICS[name]
    if options is None:
        raise ParacapError(
            f"the metric {name} needs its {needed}; in its place, write "
            f"{{class_path: {class_path}, init_args: {{{needed}: PATH}}}}"
        )
    if options[name][needed] is None:
        raise ParacapError(f"the metric {name} needs --{needed.replace('_', '-')}; pass that too")
    return _instantiate({"class_path": class_path, "init_args": options[name]})


def _instantiate(spec: Any) -> Metric:
    kind = spec
    arguments: dict[str, Any] = {}
    if isinstance(spec, Mapping):
        kind, arguments = spec.get("class_path"), spec.get("init_args") or {}
        if not kind or spec.keys() - {"class_path", "init_args"}:
            raise ParacapError(f"the metric {quoted(spec)} should have a class_path, and at most init_args")
    name = quoted(kind, 200)
    try:
        if isinstance(kind, str):
            module, _, attribute = kind.rpartition(".")
            kind = getattr(import_module(module), attribute)
    except (AttributeError, ImportError, TypeError, ValueError) as error:
        raise ParacapError(
            f"the metric {name} cannot be imported ({first_line(error)}); "
            "check its name, and install its package or add it to PYTHONPATH"
        ) from error
    if not (isinstance(kind, type) and issubclass(kind, Metric)) or inspect.isabstract(kind):
        raise ParacapError(f"{name} is no metric; subclass paracap.metrics.Metric, and give it `score`")
    try:
        inspect.signature(kind.__init__).bind(kind, **arguments)
    except TypeError as error:
        raise ParacapError(f"the metric {name} does not fit its init_args ({error}); fix them") from None
    return kind(**arguments)
