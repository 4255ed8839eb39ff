"""The command line. Heavy libraries are imported inside the commands, so that help is instant."""

import atexit
import codecs
import gc
import io
import os
import re
import sys
import textwrap
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from calreport.errors import InputError, Problems, suggestion
from calreport.resources import EXAMPLES, example_names
from calreport.version import __version__

if TYPE_CHECKING:
    from calreport.api import Report

PATH = click.Path(path_type=Path)
FORMATS = ("html", "pdf", "docx", "json")
MAX_DIFFERENCES = 25
PLAIN_SIGNS = str.maketrans({"−": "-", "–": "-", "≥": ">=", "≤": "<=", "×": "x", "→": "->", "…": "...", "’": "'"})


def echo(lines: Iterable[str], *, err: bool = False) -> None:
    for line in lines:
        # Labels come from users' files, and must not be able to steer the terminal.
        click.echo(re.sub(r"[\x00-\x09\x0b-\x1f\x7f-\x9f]", " ", line), err=err)


def _plain_signs(error: UnicodeError) -> tuple[str, int]:
    """Redirected output on Windows is in a code page that lacks the minus sign, and a gap must not lose it."""
    assert isinstance(error, UnicodeEncodeError)
    lacking = error.object[error.start : error.end].translate(PLAIN_SIGNS)
    return lacking.encode("ascii", "backslashreplace").decode(), error.end


class Commands(click.Group):
    def invoke(self, ctx: click.Context) -> Any:
        codecs.register_error("plain-signs", _plain_signs)
        for stream in (sys.stdout, sys.stderr):
            if isinstance(stream, io.TextIOWrapper):
                stream.reconfigure(errors="plain-signs")
        # Imports and PDF layout make millions of objects that live to the end; searching them for garbage is wasted.
        gc.set_threshold(2_000_000)
        atexit.register(gc.freeze)
        # With one allocator, numpy reuses the memory that reading the files has freed.
        os.environ.setdefault("ARROW_DEFAULT_MEMORY_POOL", "system")
        try:
            return super().invoke(ctx)
        except InputError as error:
            echo((f"Error: {problem}" for problem in error.problems), err=True)
            ctx.exit(2)


@click.group(cls=Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__, prog_name="calreport")
def main() -> None:
    """Calibration reports for predicted transition probabilities.

    \b
    Try an example:
      calreport example mgus demo
      calreport run demo/study.toml --out demo/report

    \b
    Start from your own data:
      calreport init cohort.csv
      calreport check study.toml
      calreport run study.toml --out report
    """


def _formats(_context: click.Context, _parameter: click.Parameter, value: str) -> list[str]:
    formats = [each.strip().lower() for each in value.split(",")]
    if unknown := [each for each in formats if each not in FORMATS]:
        raise click.BadParameter(f'there is no format "{unknown[0]}". {suggestion(unknown[0], FORMATS, "formats")}')
    return formats


def document_options(command: Callable[..., None]) -> Callable[..., None]:
    options = [
        click.option(
            "--format",
            "formats",
            callback=_formats,
            metavar="LIST",
            default="html,pdf",
            show_default=True,
            help="Any of html, pdf, docx and json, with commas.",
        ),
        click.option(
            "--profile",
            type=click.Choice(["appendix", "board", "manuscript"]),
            default="appendix",
            show_default=True,
            help="For a regulator, a review board or a journal.",
        ),
        click.option(
            "--detail",
            type=click.Choice(["standard", "full"]),
            default="standard",
            show_default=True,
            help="With full, the appendix prints every estimate and curve.",
        ),
        click.option(
            "--templates",
            type=click.Path(path_type=Path, exists=True, file_okay=False),
            help="A folder of templates that replace the standard ones.",
        ),
    ]
    for option in reversed(options):
        command = option(command)
    return command


def _write(report: "Report", out: Path, formats: Any, profile: Any, detail: Any, templates: Path | None) -> None:
    from calreport import outputs, terminal

    if sys.stderr.isatty() and formats != ["json"]:
        echo(["Drawing the report…"], err=True)
    paths = report.write(out, formats, profile, templates, detail)
    shown = dict.fromkeys(path if path.parent == out else path.parent for path in paths)
    echo([*terminal.summary(report.results), "\nWritten", *(f"  {path}" for path in shown)])
    if stale := outputs.stale_outputs(out):
        echo(
            [f"Note: {out} also holds files from other results: {', '.join(stale)}. Delete them before sharing it."],
            err=True,
        )


@main.command()
@click.argument("study", type=PATH)
@click.option("--out", type=PATH, required=True, help="The folder to write to.")
@document_options
def run(study: Path, out: Path, **options: Any) -> None:
    """Analyse a study and write its report.

    The exit status is 0 when the report was written, whatever it says of the model, and 2 when the input is unusable.

    \b
    Examples:
      calreport run study.toml --out report
      calreport run study.toml --out paper --profile manuscript --format html,docx
      calreport run study.toml --out numbers --format json
    """
    from calreport import api
    from calreport.report.pdf import load_weasyprint

    if "pdf" in options["formats"]:
        load_weasyprint()  # Before a long analysis, in case Pango is missing.
    _write(api.analyse(study, progress=sys.stderr.isatty()), out, **options)


@main.command()
@click.argument("results", type=PATH)
@click.option("--out", type=PATH, help="The folder to write to.  [default: that of RESULTS]")
@click.option("--assets", type=PATH, help="The folder of the study's logo and fonts.  [default: that of RESULTS]")
@document_options
def render(results: Path, out: Path | None, assets: Path | None, **options: Any) -> None:
    """Draw a report again from results.json, without the data.

    \b
    Example:
      calreport render report/results.json --profile board --out board
    """
    from calreport import api

    _write(api.load_results(results, assets), out or results.parent, **options)


@main.command()
@click.argument("study", type=PATH)
def check(study: Path) -> None:
    """Check a study and say how its files are read.

    It reports all problems at once, and shows no outcome or gap, so it is safe to use before the plan is locked.

    \b
    Example:
      calreport check study.toml
    """
    from calreport import api, terminal
    from calreport.formatting import plural
    from calreport.inputs.labels import shown_labels
    from calreport.inputs.targets import target_place
    from calreport.report.fonts import check_house_style

    loaded, problems = api.load_study(study), Problems()
    with problems.collect():
        cohorts, sources, plan = api.read_inputs(loaded)
    with problems.collect():
        labels = shown_labels(loaded.definition, None if problems.found else cohorts[0])
        check_house_style(api.asset_paths(loaded.definition, loaded.folder), labels)
    problems.raise_any()
    echo(terminal.readings(sources.readings))
    for target in cohorts[0].targets:
        place = target_place(loaded.definition, target.spec, target.window)
        echo([f"\n{place[0].upper()}{place[1:]}: {plural(len(target.members), 'subject')}"])
        echo(f"  {each.label}: {each.count:,}" for each in (*cohorts[0].left_out, *target.absent))
    if plan:
        echo(
            [
                f"\nThe plan was locked on {plan.locked_on}"
                + (", and has changed:" if plan.changes else ", and is unchanged.")
            ]
        )
        echo(f"  {change}" for change in plan.changes)
        if plan.predictions != "changed":
            echo([f"The lock {'covers' if plan.predictions == 'unchanged' else 'does not cover'} the predictions."])
    echo(["\nNo problems found."])


@main.command()
@click.argument("data", type=PATH)
@click.option("--out", type=PATH, default="study.toml", show_default=True, help="The study file to write.")
@click.option("--sheet", help="The sheet of a workbook, or the object in an R data file.")
def init(data: Path, out: Path, sheet: str | None) -> None:
    """Write a study file to fill in, from a data file's columns.

    \b
    Example:
      calreport init cohort.xlsx --sheet Validation --out study.toml
    """
    from calreport import outputs
    from calreport.inputs.sources import Sources
    from calreport.inputs.starter import starter_study

    if out.exists():
        raise InputError(f"{out} already exists. Choose another name with --out.")
    table = Sources(Path()).table(str(data), sheet, [])
    same_drive = data.absolute().drive == out.absolute().drive
    file = Path(os.path.relpath(data, out.parent)) if same_drive else data.absolute()
    outputs.write_together(out.parent, {out.name: starter_study(table, file.as_posix(), sheet).encode()})
    echo([f"Wrote {out}. Fill in its empty values, then run: calreport check {out}"])


@main.command()
@click.argument("name", type=click.Choice(example_names()), metavar="NAME")
@click.argument("folder", type=PATH)
def example(name: str, folder: Path) -> None:
    """Copy an example study into a folder.

    \b
    Example:
      calreport example mgus demo
    """
    from calreport import outputs

    files = {path.name: path.read_bytes() for path in sorted((EXAMPLES / name).iterdir()) if path.is_file()}
    for file, content in files.items():
        if (folder / file).is_file() and (folder / file).read_bytes() != content:
            raise InputError(f"{folder / file} already exists, with other content. Choose another folder.")
    outputs.write_together(folder, files)
    echo([f"Wrote the {name} example. Next: calreport run {folder / 'study.toml'} --out {folder / 'report'}"])


example.epilog = f"The examples are {', '.join(example_names())}."


@main.command()
@click.argument("code", required=False)
def explain(code: str | None) -> None:
    """Explain a finding, or list them all.

    \b
    Example:
      calreport explain sparse-risk-set
    """
    from calreport.findings import CATALOGUE

    if code is None:
        echo(f"{entry.code:<26}{entry.severity:<9}{entry.title}" for entry in CATALOGUE.values())
        return
    if (entry := CATALOGUE.get(code.lower())) is None:
        raise InputError(f'There is no finding "{code}". {suggestion(code, CATALOGUE, "findings")}')
    echo([f"{entry.code} ({entry.severity_text}): {entry.title}"])
    for heading, text in (
        ("Raised when", entry.threshold),
        ("What it means", entry.explanation),
        ("Remedy", entry.remedy),
    ):
        echo([f"\n{heading}", textwrap.fill(text, 80, initial_indent="  ", subsequent_indent="  ")])


@main.command()
def schema() -> None:
    """Print the study file's JSON Schema, for editors.

    \b
    Example:
      calreport schema > study.schema.json
    """
    import json

    from calreport.study import Study

    click.echo(
        json.dumps({"$schema": "https://json-schema.org/draft/2020-12/schema"} | Study.model_json_schema(), indent=2)
    )


@main.command()
@click.argument("study", type=PATH)
def lock(study: Path) -> None:
    """Record the analysis plan before outcomes are examined.

    Later reports say whether the plan has changed, and the predictions, if they exist now. No outcome is read.

    \b
    Example:
      calreport lock study.toml
    """
    from calreport import api, outputs
    from calreport.inputs.lock import lock_path, make_lock

    loaded, path = api.load_study(study), lock_path(study)
    if path.exists():
        raise InputError(f"{path} already exists. A plan is locked once; later reports list any changes to it.")
    record, unread = make_lock(loaded.definition, api.sources_of(loaded), api.today())
    outputs.write_together(path.parent, {path.name: (record.model_dump_json(indent=2) + "\n").encode()})
    echo([f"Wrote {path}.", f"SHA-256 of the plan: {record.sha256}"])
    if unread:
        echo([f"It covers {'only some' if record.predictions else 'none'} of the predictions:"])
        echo(f"  {problem}" for problem in unread)
    else:
        echo(["It covers the predictions too."])
    echo(
        ["A lock proves its date only if this hash is deposited elsewhere, such as in a registry or a signed protocol."]
    )


@main.command()
@click.argument("study", type=PATH)
@click.argument("folder", type=PATH)
def verify(study: Path, folder: Path) -> None:
    """Check that a report's folder matches a study and its data.

    The exit status is 0 when the inputs, outputs and results all agree, and 1 when anything differs. Of results
    from a release with other methods, only the hashes are checked.

    \b
    Example:
      calreport verify study.toml report
    """
    from calreport import api, verification

    found, other_release = verification.verify(api.load_study(study), folder)
    if found:
        more = [f"… and {len(found) - MAX_DIFFERENCES:,} more."] if len(found) > MAX_DIFFERENCES else []
        echo(["Not verified.", *found[:MAX_DIFFERENCES], *more])
    elif other_release:
        echo([f"The hashes agree: the inputs, and the outputs in {folder}, are unchanged."])
    else:
        echo([f"Verified: the inputs and outputs are unchanged, and computing again gives the results in {folder}."])
    if other_release:
        made = f"The results were not computed again, because calreport {other_release} made them with other methods."
        echo([f"{made} Verify with that release to recompute them."])
    sys.exit(1 if found else 0)


@main.command()
@click.option("--out", type=PATH, default="qualification", show_default=True, help="The folder to write to.")
def selftest(out: Path) -> None:
    """Test this installation and write a qualification report.

    The exit status is 0 when every check passes, and 1 otherwise.

    \b
    Example:
      calreport selftest --out qualification
    """
    from calreport import outputs
    from calreport.qualification.checks import run_checks
    from calreport.qualification.report import qualification_files

    checks = run_checks()
    files = qualification_files(checks)
    outputs.write_together(out, files)
    failed = [each for each in checks if not each.passed]
    echo(
        f"Failed: {each.test}: expected {each.expected}, obtained {each.obtained}" for each in failed[:MAX_DIFFERENCES]
    )
    echo(
        [f"{len(checks) - len(failed):,} of {len(checks):,} checks passed.", *(f"Wrote {out / name}" for name in files)]
    )
    sys.exit(1 if failed else 0)
