"""The files of a run: results as JSON and CSV, their checksums, and writing that leaves no half-made report."""

import contextlib
import hashlib
import json
import os
import signal
import tempfile
import threading
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path

from pydantic import ValidationError

from calreport.errors import InputError
from calreport.inputs.files import read_bytes
from calreport.results import FORMAT_VERSION, Estimate, Key, Results
from calreport.spreadsheets import csv_bytes

RESULTS, ESTIMATES, CHECKSUMS = "results.json", "estimates.csv", "SHA256SUMS"
COLUMNS = [*Key._fields, *(name for name in Estimate.model_fields if name not in Key._fields)]
#: Every file that a run can write, apart from its checksums.
OUTPUT_PATTERNS = (RESULTS, ESTIMATES, "report.html", "report.pdf", "report.docx", "figures/figure-*", "tables/table-*")


def sha256(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def results_json(results: Results) -> bytes:
    """One record per line, so that the file is small and two versions of it can be compared."""

    def dump(value: object) -> str:
        return json.dumps(value, ensure_ascii=False, allow_nan=False)

    def section(value: object) -> str:
        if isinstance(value, list) and value and isinstance(value[0], dict):
            return "[\n" + ",\n".join(f"  {dump(each)}" for each in value) + "\n ]"
        return dump(value)

    fields = (f" {dump(key)}: {section(value)}" for key, value in results.model_dump(mode="json").items())
    return ("{\n" + ",\n".join(fields) + "\n}\n").encode()


def read_results(path: Path) -> Results:
    try:
        return Results.model_validate_json(read_bytes(path, str(path)))
    except ValidationError as invalid:
        error = invalid.errors()[0]
        if error["loc"] == ("format_version",):
            problem = (
                f"its format version is {error['input']}, and this calreport reads {FORMAT_VERSION}. Upgrade calreport"
            )
        else:
            problem = f"it is not a results file ({'.'.join(map(str, error['loc'])) or 'content'}: {error['msg']})"
        raise InputError(f"{path}: {problem}.") from None


def estimates_csv(results: Results) -> bytes:
    return csv_bytes([COLUMNS, *([getattr(row, name) for name in COLUMNS] for row in results.estimates)])


def data_files(results: Results) -> dict[str, bytes]:
    return {RESULTS: results_json(results), ESTIMATES: estimates_csv(results)}


def read_checksums(folder: Path) -> dict[str, str]:
    path = folder / CHECKSUMS
    lines = read_bytes(path, str(path)).decode(errors="replace").splitlines() if path.is_file() else []
    return {name: digest for digest, _, name in (line.partition("  ") for line in lines)}


def stale_outputs(folder: Path) -> list[str]:
    """Outputs in the folder that do not belong to its results."""
    present = {path.relative_to(folder).as_posix() for each in OUTPUT_PATTERNS for path in folder.glob(each)}
    return sorted(present - read_checksums(folder).keys())


def write_outputs(folder: Path, files: Mapping[str, bytes], inputs: Iterable[Path]) -> None:
    """Write the files with their checksums. Earlier outputs keep theirs only if they show the same results."""
    earlier = read_checksums(folder)
    checksums = earlier if earlier.get(RESULTS) == sha256(files[RESULTS]) else {}
    checksums = {name: digest for name, digest in checksums.items() if (folder / name).exists()}
    checksums |= {name: sha256(content) for name, content in files.items()}
    listing = "".join(f"{digest}  {name}\n" for name, digest in sorted(checksums.items()))
    write_together(folder, {**files, CHECKSUMS: listing.encode()}, inputs)


def write_together(folder: Path, files: Mapping[str, bytes], inputs: Iterable[Path] = ()) -> None:
    """Everything is on disk under other names before any earlier file is replaced."""
    created = [each for each in (folder, *folder.parents) if not os.path.lexists(each)]
    try:
        for name in files:
            path = folder / name
            if path.is_dir() or (path.parent.exists() and not path.parent.is_dir()):
                raise InputError(f"{path}: a folder or file of that name is in the way. Choose another output folder.")
            if path.exists() and any(each.exists() and path.samefile(each) for each in inputs):
                raise InputError(
                    f"{path} is one of the study's inputs, and would be overwritten. Choose another output folder."
                )
        folder.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=folder, prefix=".calreport-") as staging:
            for index, content in enumerate(files.values()):
                with Path(staging, str(index)).open("wb") as file:
                    file.write(content)
                    file.flush()
                    os.fsync(file.fileno())
            for name in files:
                (folder / name).parent.mkdir(exist_ok=True)
            with _uninterrupted():
                for index, name in enumerate(files):
                    Path(staging, str(index)).replace(folder / name)
    except OSError as error:
        for each in created:
            with contextlib.suppress(OSError):
                each.rmdir()
        raise InputError(
            f"{folder}: cannot write there ({error.strerror}). Free some space, close any open report, or choose"
            " another folder."
        ) from None


@contextlib.contextmanager
def _uninterrupted() -> Iterator[None]:
    """The renames take an instant, and stopping among them would mix two runs."""
    stops = (signal.SIGINT, signal.SIGTERM) if threading.current_thread() is threading.main_thread() else ()
    handlers = {each: signal.signal(each, signal.SIG_IGN) for each in stops}
    try:
        yield
    finally:
        for each, handler in handlers.items():
            signal.signal(each, handler)
