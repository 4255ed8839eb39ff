"""What users stored with a release opens whole. `tests/stored/` has files that release 0.1.0 wrote."""

import json
import shutil
from pathlib import Path

import pytest
from support import cli, edit

import calreport

STORED = Path(__file__).parent / "stored"
EVERY_SAMPLE = pytest.mark.parametrize("folder", sorted(STORED.iterdir()), ids=lambda path: path.name)
RENAMED = {"subjects_needed": "subjects_for_width"}


@EVERY_SAMPLE
def test_every_stored_number_and_finding_is_kept(folder):
    old = json.loads((folder / "results.json").read_text(encoding="utf-8"))
    results = calreport.load_results(folder / "results.json").results
    keys = ("target", "model", "destination", "grouping", "group", "versus", "threshold")
    now = {(row.statistic, *(getattr(row, key) for key in keys)): row for row in results.estimates}
    for row in old["estimates"]:
        migrated = now[RENAMED.get(row["statistic"], row["statistic"]), *(row[key] for key in keys)]
        assert all(getattr(migrated, name) == row[name] for name in ("estimate", "se", "lower", "upper", "verdict"))
        assert migrated.horizon == results.targets[0].horizon
    assert [each.message for each in results.findings] == [each["message"] for each in old["findings"]]
    assert [each.value for each in results.tallies] == [each["value"] for each in old["tallies"]]
    for series, before in zip(results.series, old["series"], strict=True):
        assert {name: series.columns[name] for name in before["columns"]} == before["columns"]


@EVERY_SAMPLE
def test_the_study_and_its_lock_read_as_unchanged(folder):
    stored, fresh = calreport.load_results(folder / "results.json"), calreport.analyse(folder / "study.toml").results
    assert (fresh.provenance.plan.changes, fresh.provenance.plan.predictions) == ([], "not-covered")
    assert stored.results.study == fresh.study
    plain = fresh.table.rows("gap_unadjusted") or fresh.table.rows("gap")
    assert [row.estimate for row in stored.results.table.rows("gap")] == pytest.approx([row.estimate for row in plain])


@EVERY_SAMPLE
@pytest.mark.parametrize("profile", ["appendix", "board", "manuscript"])
def test_it_renders_and_what_is_written_opens_again(folder, profile, tmp_path):
    arguments = ("--out", tmp_path, "--profile", profile, "--format", "html,docx")
    assert cli("render", folder / "results.json", *arguments).exit_code == 0
    first, second = (calreport.load_results(each / "results.json").results for each in (folder, tmp_path))
    assert first.model_dump() == second.model_dump()


def test_estimates_that_censoring_biased_answer_nothing():
    drawn = calreport.load_results(STORED / "format-1-censored" / "results.json")
    assert drawn.results.table.rows("gap")[0].side == -1
    assert (drawn.results.conclusions[0].average, drawn.results.conclusions[0].overall) == ("unsettled", "unsettled")
    assert "made by calreport 0.1.0" in drawn.html()


def test_verify_checks_the_hashes_of_another_release_and_names_it(tmp_path):
    folder = shutil.copytree(STORED / "format-1-censored", tmp_path / "stored")
    outcome = cli("verify", folder / "study.toml", folder)
    assert outcome.exit_code == 0
    assert "not computed again, because calreport 0.1.0 made them" in outcome.stdout
    edit(folder / "cohort.csv", "\n2,", "\n2002,")
    edit(folder / "estimates.csv", "1500.0", "1501.0")
    outcome = cli("verify", folder / "study.toml", folder)
    assert outcome.exit_code == 1
    assert all(each in outcome.stdout for each in ("Input cohort.csv has changed", "Output estimates.csv was changed"))
