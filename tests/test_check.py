"""`check` refuses what drawing the report would."""

import pytest
from support import cli, copy_example


@pytest.mark.parametrize(
    ("setting", "message"),
    [
        ('logo = "absent.png"', "report.logo"),
        ('logo = "cohort.csv"', "not a PNG or JPEG"),
        ('font = "cohort.csv"', "not a TrueType or OpenType font"),
        ('font_bold = "cohort.csv"', "needs report.font"),
        ('sponsor = "再発"', "U+518D"),
    ],
)
def test_the_house_style(tmp_path, setting, message):
    study = copy_example("worked-gap", tmp_path)
    study.write_text(study.read_text(encoding="utf-8") + f"\n[report]\n{setting}\n", encoding="utf-8")
    outcome = cli("check", study)
    assert outcome.exit_code == 2
    assert message in outcome.stderr


@pytest.mark.parametrize(("label", "status"), [("閉経", 2), ("≥ Plzeň", 0)])
def test_a_label_in_the_data(tmp_path, label, status):
    study = copy_example("gbsg", tmp_path)
    data = study.with_name("cohort.csv")
    data.write_text(data.read_text(encoding="utf-8").replace("post", label), encoding="utf-8")
    assert cli("check", study).exit_code == status
