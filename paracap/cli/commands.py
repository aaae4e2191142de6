"""A function for each command: it parses the flags, calls the library and prints the result.

Each imports what it needs when it runs, so that `inspect` and `score` start without torch.
"""

import gc
import io
import json
import shlex
import sys
from argparse import ArgumentParser
from itertools import islice
from pathlib import Path
from typing import Any

import paracap
from paracap.cli.keywords import add_decoding_flags, add_flags, pop_keywords
from paracap.cli.paragraphs import add_output_arguments, deliver
from paracap.errors import ParacapError
from paracap.evaluation.tables import FORMATS, TableReport
from paracap.outputs import IMAGE_SCORES, PREDICTIONS
from paracap.text.display import counted, listed, printable, quoted, show

DEMO_PARAGRAPHS = 5


def demo(parser: ArgumentParser, argv: list[str]) -> None:
    from paracap.workflows.demo import demo

    add_flags(parser, demo, skip=["scenes", "epochs"])
    result = demo(**vars(parser.parse_args(argv)))
    print("\nParagraphs for scenes that training never saw:")
    for image_id, text in islice(result.paragraphs.items(), DEMO_PARAGRAPHS):
        print(f"\n{result.files.picture(image_id)}\n  {text}")
    print(
        f"\n{result.true_share:.1%} of the {len(result.truths):,} statements about "
        f"{len(result.paragraphs)} unseen scenes are true. Everything is in {result.folder}"
    )
    print(f"Open the report in a browser: {result.report}")


def download(parser: ArgumentParser, argv: list[str]) -> None:
    from paracap.workflows.download import IMAGES, MISSING, PARAGRAPHS, download_stanford

    parser.add_argument("dataset", choices=["stanford"])
    add_flags(parser, download_stanford, skip=["progress"])
    options = vars(parser.parse_args(argv))
    result = download_stanford(**pop_keywords(download_stanford, dict(options)))
    folder, ids = result.folder, [photo.image_id for photo in result.missing]
    photos = f", and {counted(result.photos, 'photo')}" if "images" in options else ""
    show(f"{folder} holds the paragraphs and their splits{photos}.")
    if ids:
        show(f"It lacks {counted(len(ids), 'photo')}: {listed(ids)}. {folder / MISSING} gives the reasons.")
    if passing := sum(photo.is_transient for photo in result.missing):
        raise ParacapError(
            f"{counted(passing, 'photo')} failed for a reason that may pass; run the same command again"
        )
    if photos:
        inputs = ["--annotations", folder / PARAGRAPHS, "--splits", folder, "--images", folder / IMAGES]
        inputs += ["--skip-missing"] * bool(ids)
        show(f"Next: paracap prepare {shlex.join(map(str, [*inputs, '--out', folder / 'store']))}")


def caption(parser: ArgumentParser, argv: list[str]) -> None:
    from paracap.cli.caption import caption

    caption(parser, argv)


def ui(parser: ArgumentParser, argv: list[str]) -> None:
    from paracap.cli.ui import ui

    ui(parser, argv)


def finetune(parser: ArgumentParser, argv: list[str]) -> None:
    add_flags(parser, paracap.finetune, positional="folder")
    result = paracap.finetune(**vars(parser.parse_args(argv)))
    if result.comparison:
        _show_tables(result.comparison, "text")
    show(f"\n{result.verdict}\nNext: paracap caption {printable(shlex.quote(str(result.checkpoint)))} PHOTOS")


def prepare(parser: ArgumentParser, argv: list[str]) -> None:
    from paracap.vision import DEFAULT_EXTRACTOR, DEFAULT_REGIONS
    from paracap.workflows.inspect import store_summary

    add_flags(parser, paracap.prepare)
    parser.epilog = f"The default extractor is {DEFAULT_EXTRACTOR}, with {DEFAULT_REGIONS} regions."
    options = vars(parser.parse_args(argv))
    if "min_count" in options and "vocabulary" in options:
        parser.error("--min-count has no effect on a reused --vocabulary; drop one of them")
    show(store_summary(paracap.prepare(**options)))


def inspect(parser: ArgumentParser, argv: list[str]) -> None:
    from paracap.workflows.inspect import describe_image, describe_store, image_summary, store_summary

    parser.add_argument("store", metavar="STORE")
    parser.add_argument("--id", help="Show one image, by its id or file name.")
    parser.add_argument("--json", action="store_true", help="Print one JSON object.")
    arguments = parser.parse_args(argv)
    store, image = paracap.Store(arguments.store), arguments.id
    if arguments.json:
        print(json.dumps(describe_store(store) if image is None else describe_image(store, image)))
    else:
        show(store_summary(store) if image is None else image_summary(store, image))


def trainer(argv: list[str]) -> None:
    """`fit`, `validate`, `test` and `predict`, which have LightningCLI's flags."""
    from paracap.training.command_line import run_command
    from paracap.training.evaluating import Predictions
    from paracap.workflows.default_data import default_store

    if any(one.startswith("--print_config") for one in argv) and isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")  # It prints a recipe, and those are UTF-8 in any locale.
    if isinstance(result := run_command(argv, default_store), Predictions):
        deliver(*result)


def export(parser: ArgumentParser, argv: list[str]) -> None:
    add_flags(parser, paracap.export, positional="checkpoint")
    show(f"The export is {printable(paracap.export(**vars(parser.parse_args(argv))))}")


def nearest(parser: ArgumentParser, argv: list[str]) -> None:
    from paracap.workflows.nearest import nearest_neighbour

    parser.add_argument("store", metavar="STORE")
    add_output_arguments(parser)
    arguments = parser.parse_args(argv)
    if arguments.out:
        PREDICTIONS.check(arguments.out)
    deliver(nearest_neighbour(arguments.store, arguments.split or "test"), arguments.out)


def score(parser: ArgumentParser, argv: list[str]) -> None:
    from paracap.evaluation.score import Layout, ScoringOptions

    add_flags(parser, paracap.score, ScoringOptions, Layout, positional="predictions")
    parser.add_argument("--per-image", metavar="CSV", help="Also write each image's scores to this file.")
    _add_format(parser)
    options = vars(parser.parse_args(argv))
    style, table = options.pop("format"), options.pop("per_image")
    if table:
        table = IMAGE_SCORES.check(table)
        # The table has a column of predictions, so an earlier one may be an input.
        inputs = [options.get(name) for name in ("predictions", "references", "idf", "objects", "synonyms")]
        inputs += options.get("true_objects", [])
        if table.resolve() in [Path(one).expanduser().resolve() for one in inputs if one]:
            raise ParacapError(f"--per-image would overwrite {table}, which is an input; name another file")
    # Scoring makes many small objects and no cycles, so the collector would only walk them, also at exit.
    gc.disable()
    try:
        scores = paracap.score(**options)
    finally:
        gc.freeze()
        gc.enable()
    if table:
        scores.write_csv(table)
    _show_tables(scores, style)


def compare(parser: ArgumentParser, argv: list[str]) -> None:
    from paracap.evaluation.compare import named_runs
    from paracap.evaluation.score import Layout, ScoringOptions

    parser.add_argument("runs", nargs="*", metavar="PREDICTIONS", help="The first run is the baseline.")
    seeded = "A further run, with a file for each of its training seeds. May be repeated."
    parser.add_argument("--run", nargs="+", action="append", metavar=("NAME", "PREDICTIONS"), help=seeded)
    add_flags(parser, paracap.compare, ScoringOptions, Layout, skip=["runs", "official"])
    _add_names(parser)
    _add_format(parser)
    options = vars(parser.parse_args(argv))
    style, runs = options.pop("format"), dict(named_runs(_pop_named(options, "runs")))
    for name, *files in options.pop("run") or []:
        # Without a name, a shell's pattern would lose its first seed to it.
        if not files or Path(name).is_file():
            raise ParacapError(f"--run takes a name and then files, as in --run XE {name} ...")
        if name in runs:
            raise ParacapError(f"two runs are called {quoted(name)}; give one --run all the seeds of a run")
        runs[name] = files
    _show_tables(paracap.compare(runs, **options), style)


def rating(parser: ArgumentParser, argv: list[str]) -> None:
    from paracap.evaluation.layout import Layout

    steps = parser.add_subparsers(dest="step", required=True, metavar="STEP")
    summary = "write shuffled human and generated paragraphs, one sheet for each rater, and their key"
    export = steps.add_parser("export", help=summary, description=summary)
    add_flags(export, paracap.export_rating, Layout, positional="runs")
    _add_names(export)
    summary = "count how often each source was judged human"
    tally = steps.add_parser("tally", help=summary, description=summary)
    add_flags(tally, paracap.tally_rating, positional="sheets")
    _add_format(tally)
    options = vars(parser.parse_args(argv))
    if options.pop("step") == "tally":
        style = options.pop("format")
        _show_tables(paracap.tally_rating(**options), style)
        return
    sheets = paracap.export_rating(_pop_named(options, "runs"), **options)
    print(
        f"Wrote {counted(len(sheets), 'sheet')} to {printable(sheets[0].parent)}. Give each rater one, to "
        f"fill with human or machine, and keep {printable(Path(options['out'], 'key.json'))} from them.",
        file=sys.stderr,
    )


def report(parser: ArgumentParser, argv: list[str]) -> None:
    from paracap.evaluation.score import Layout, ScoringOptions

    add_flags(parser, ScoringOptions, Layout, paracap.report, positional="runs", skip=["official"])
    _add_names(parser)
    add_decoding_flags(parser)
    options = vars(parser.parse_args(argv))
    show(f"The report is {printable(paracap.report(_pop_named(options, 'runs'), **options))}")


def reproduce(parser: ArgumentParser, argv: list[str]) -> None:
    from paracap.reproduction.table_files import shipped_tables

    add_flags(parser, paracap.reproduce, positional="tables", skip=["overlays"])
    overlay = "A file, or small, to stack on every recipe. May be repeated."
    parser.add_argument("-c", "--config", action="append", default=[], metavar="OVERLAY", help=overlay)
    parser.epilog = f"The shipped tables are {', '.join(shipped_tables())}."
    options = vars(parser.parse_args(argv))
    results = paracap.reproduce(*options.pop("tables"), overlays=options.pop("config"), **options)
    for place, result in enumerate(results.values()):
        print("\n\n" if place else "", end="")
        _show_tables(result, "text")  # the other formats are in --out


def _add_names(parser: ArgumentParser) -> None:
    parser.add_argument("--names", help="What to call the runs, with commas between. By default, by path.")


def _pop_named(options: dict[str, Any], key: str) -> list[str] | dict[str, str]:
    """Take the runs out of `options`, under their `--names`. Without those, the library names them."""
    runs, typed = options.pop(key), options.pop("names")
    if not typed:
        return runs
    names = [name.strip() for name in typed.split(",")]
    if len(names) != len(runs) or len(set(names)) != len(runs):
        raise ParacapError(
            f"--names needs {len(runs)} different names, one for each run, with commas between"
        )
    return dict(zip(names, runs, strict=True))


def _add_format(parser: ArgumentParser) -> None:
    add = parser.add_mutually_exclusive_group().add_argument
    add("--format", choices=FORMATS, default="text", help="How to write the tables. (default: text)")
    add("--json", action="store_const", const="json", dest="format", help="Print one JSON object instead.")


def _show_tables(report: TableReport, style: str) -> None:
    text = json.dumps(report, indent=2) if style == "json" else report.render(style)
    if not "×±".encode(sys.stdout.encoding or "utf-8", errors="ignore"):
        text = text.replace("×", "x").replace(" ± ", "+/-")
    show(text)
