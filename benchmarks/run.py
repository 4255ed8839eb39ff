"""Time the product and its peers, and check that they agree: python -m benchmarks.run [--large]

Needs Linux, and R with data.table, cmprsk and prodlim.
"""

import csv
import json
import os
import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from pathlib import Path

import click

ROOT = Path(__file__).parent.parent
CALREPORT = [sys.executable, "-m", "calreport"]
#: The peers take times that differ in the last digit as distinct, and calreport as equal.
AGREEMENT = 1e-6


@dataclass(frozen=True)
class Timing:
    seconds: float
    mebibytes: float


def measure(label: str, command: list[str | Path], repeats: int) -> Timing:
    """The median wall time and the highest peak memory of a whole process."""
    seconds, peaks = [], []
    for _ in range(repeats):
        start = time.perf_counter()
        process = subprocess.Popen(command, stdout=subprocess.DEVNULL)
        _, status, usage = os.wait4(process.pid, 0)
        seconds.append(time.perf_counter() - start)
        peaks.append(usage.ru_maxrss / 1024)
        if status:
            raise click.ClickException(f"{label} failed.")
    timing = Timing(statistics.median(seconds), max(peaks))
    click.echo(f"| {label} | {timing.seconds:.2f} s | {timing.mebibytes:,.0f} MiB |")
    return timing


def _write_workload(kind: str, subjects: int, folder: Path) -> None:
    from benchmarks.make_designs import write_imputations, write_targets
    from benchmarks.make_histories import write_histories
    from benchmarks.make_registry import write_registry

    writers: dict[str, Callable[[int, Path], None]] = {
        "registry": write_registry,
        "histories": write_histories,
        "imputations": write_imputations,
        "targets": write_targets,
    }
    writers[kind](subjects, folder)


def workload(work: Path, kind: str, subjects: int) -> Path:
    folder = work / f"{kind}-{subjects}"
    if not (folder / "study.toml").exists():
        # In a process of its own, since a child's peak memory starts from its parent's.
        with ProcessPoolExecutor(1) as pool:
            pool.submit(_write_workload, kind, subjects, folder).result()
    return folder / "study.toml"


def variant(study: Path, name: str, text: str, work: Path) -> Path:
    """A changed study, in the work folder, that still finds the original's files."""
    path = work / f"{name}.toml"
    path.write_text(text.replace('file = "', f'file = "{study.parent.resolve()}/'))
    return path


def run_study(label: str, study: Path, out: Path, formats: str, repeats: int) -> Timing:
    return measure(label, [*CALREPORT, "run", study, "--out", out, "--format", formats], repeats)


def largest_difference(results: Path, peer: Path) -> float:
    estimates = json.loads(results.read_text())["estimates"]
    ours = {
        (row["grouping"] or "", row["group"] or "", row["destination"]): row["estimate"]
        for row in estimates
        if row["statistic"] == "observed"
    }
    with peer.open() as file:
        return max(
            abs(ours[row["grouping"], row["group"], row["destination"]] - float(row["observed"]))
            for row in csv.DictReader(file)
        )


def _against_peers(work: Path, repeats: int) -> list[str]:
    study, remarks = workload(work, "registry", 1_000_000), []
    gaps_only = variant(study, "gaps", study.read_text() + '\n[analysis]\nparts = ["gaps"]\n', work)
    gaps = run_study("1 million, gaps, JSON", gaps_only, work / "gaps", "json", repeats)
    everything = run_study("1 million, all parts, JSON", study, work / "all", "json", repeats)
    always = variant(study, "always", study.read_text() + '\n[analysis]\nadjust_censoring = "always"\n', work)
    adjusted = run_study("1 million, all parts, adjusted for censoring, JSON", always, work / "always", "json", repeats)
    for name in ("cmprsk", "prodlim"):
        command: list[str | Path] = [
            "Rscript",
            ROOT / "benchmarks" / "peer.R",
            name,
            study.parent / "cohort.csv",
            work / "peer.csv",
        ]
        peer = measure(f"1 million, {name}'s bare estimates", command, repeats)
        difference = largest_difference(work / "gaps" / "results.json", work / "peer.csv")
        if difference > AGREEMENT:
            raise click.ClickException(f"{name} disagrees by {difference:.1e}.")
        remarks.append(
            f"{name} takes {peer.seconds / gaps.seconds:.1f} times as long as the gaps,"
            f" {peer.seconds / everything.seconds:.1f} times as long as all parts, and"
            f" {peer.seconds / adjusted.seconds:.2f} times as long as all parts adjusted. Its estimates differ"
            f" by at most {difference:.0e}."
        )
    return remarks


def _scaling(work: Path, repeats: int) -> list[str]:
    timings, sizes = {}, {}
    for subjects in (10_000, 1_000_000, 10_000_000):
        out = work / f"documents-{subjects}"
        timings[subjects] = run_study(
            f"{subjects:,}, all parts, HTML and PDF", workload(work, "registry", subjects), out, "html,pdf", repeats
        )
        sizes[subjects] = [(out / name).stat().st_size for name in ("report.pdf", "report.html")]
    pdf, html = (large / small for large, small in zip(sizes[10_000_000], sizes[10_000], strict=True))
    ratio = timings[10_000_000].seconds / timings[1_000_000].seconds
    return [
        f"10 million take {ratio:.1f} times as long as 1 million. Their PDF is {pdf:.2f} times the size of that for"
        f" 10,000, and their HTML {html:.2f} times."
    ]


def _ebmt(study: Path, work: Path, repeats: int) -> None:
    run_study("ebmt, all parts, JSON", study, work / "ebmt", "json", repeats)
    head, first, *_ = study.read_text().split("[[target]]")
    subgroups = "[[subgroup]]" + study.read_text().split("[[subgroup]]", 1)[1]
    for adjust, replicates in (("never", 2000), ("always", 50)):
        text = (
            f"{head}[[target]]{first}{subgroups}\n[analysis]\n"
            f'interval = "bootstrap"\nreplicates = {replicates}\nadjust_censoring = "{adjust}"\n'
        )
        label = f"ebmt's first target and its subgroups, {replicates:,} bootstrap replicates, {adjust} adjusted"
        run_study(label, variant(study, "bootstrap", text, work), work / "ebmt", "json", repeats)


@click.command()
@click.option("--work", type=click.Path(path_type=Path), default="build/benchmarks", show_default=True)
@click.option("--repeats", default=3, show_default=True)
@click.option("--large", is_flag=True, help="Also 10 million subjects, which needs 8 GiB.")
@click.option("--ebmt", type=click.Path(path_type=Path, exists=True), help="A study file for the ebmt data.")
def main(work: Path, repeats: int, large: bool, ebmt: Path | None) -> None:
    """Print the table of docs/benchmarks.md."""
    click.echo("| Work | Time | Peak memory |\n|---|---|---|")
    remarks = _against_peers(work, repeats)
    run_study(
        "1 million six-state histories, gaps, JSON",
        workload(work, "histories", 1_000_000),
        work / "six",
        "json",
        repeats,
    )
    run_study(
        "mgus, HTML and PDF", ROOT / "example_studies" / "mgus" / "study.toml", work / "mgus", "html,pdf", repeats
    )
    run_study("36 targets of 8,000, HTML and PDF", workload(work, "targets", 8000), work / "many", "html,pdf", repeats)
    imputed = workload(work, "imputations", 10_000)
    run_study("20 imputations of 10,000, all parts, JSON", imputed, work / "imputed", "json", repeats)
    measure("`calreport --help`", [*CALREPORT, "--help"], repeats)
    if ebmt:
        _ebmt(ebmt, work, repeats)
    remarks += _scaling(work, repeats) if large else []
    click.echo("\n" + "\n".join(f"- {each}" for each in remarks))


if __name__ == "__main__":
    main()
