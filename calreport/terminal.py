"""What the commands print: a run's summary, and how a study's files were read."""

from collections import Counter
from collections.abc import Iterator

from calreport import formatting as fmt
from calreport.findings import CATALOGUE
from calreport.results import Estimate, Reading, Results

MAX_GAPS = 24


def summary(results: Results) -> Iterator[str]:
    level = fmt.plain_percent(results.study.analysis.confidence)
    yield results.study.title
    yield f"Gaps are {results.gap_sign.replace('-', ' ')}, in percentage points, with {level} intervals."
    gaps = results.table.rows("gap", grouping=None)
    width, heading = max(len(gap.destination or "") for gap in gaps[:MAX_GAPS]), None
    for gap in gaps[:MAX_GAPS]:
        if heading != (heading := f"{gap.target}, {gap.model}"):
            yield f"\n{heading}"
        predicted, observed = (fmt.percent(results.table.value(gap.key, each)) for each in ("predicted", "observed"))
        yield (
            f"  {gap.destination:<{width}}  predicted {predicted:>5}  observed {observed:>5} "
            f" {_gap(gap, results.decimals)}"
        )
    if len(gaps) > MAX_GAPS:
        yield f"  … and {len(gaps) - MAX_GAPS:,} more"
    if results.findings:
        yield "\nFindings (calreport explain CODE says more)"
    for (severity, code), count in Counter((each.severity, each.code) for each in results.findings).items():
        yield f"  {severity:<8} {code}: {CATALOGUE[code].title}" + (f" ({count} places)" if count > 1 else "")


def _gap(gap: Estimate, places: int) -> str:
    if gap.estimate is None:
        return f"no gap: {gap.note}"
    interval = " to ".join(fmt.limit(each or 0.0, places, None) for each in (gap.lower, gap.upper))
    verdict = (gap.verdict or "").replace("-", " ")
    return f"gap {fmt.points(gap.estimate, places=places):>5} ({interval})  {verdict}".rstrip()


def readings(read: list[Reading]) -> Iterator[str]:
    for file in dict.fromkeys(each.file for each in read):
        yield file
        for each in (each for each in read if each.file == file):
            yield f"  {each.column}: {each.text}" if each.column else f"  {each.text}"
