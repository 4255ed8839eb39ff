"""The built wheel, installed outside the checkout. Its dependencies come from the environment of the tests."""

import os
import subprocess
import sys
import sysconfig
from pathlib import Path

ROOT = Path(__file__).parent.parent


def test_the_wheel_runs_an_example_and_the_selftest(tmp_path):
    def call(*arguments, **more):
        return subprocess.run(
            [sys.executable, *arguments], cwd=tmp_path, check=True, capture_output=True, text=True, **more
        ).stdout

    call("-m", "build", "--no-isolation", "--outdir", tmp_path, ROOT)
    call("-m", "pip", "install", "--no-deps", "--no-index", "--target", "site", *tmp_path.glob("*.whl"))
    # Without the site module, the editable install of the checkout is out of sight.
    environment = os.environ | {"PYTHONPATH": os.pathsep.join([str(tmp_path / "site"), sysconfig.get_path("purelib")])}
    assert call("-S", "-c", "import calreport.resources as r; print(r.TEMPLATES)", env=environment).startswith(
        str(tmp_path)
    )
    for command in ("example mgus demo", "run demo/study.toml --out out --format html --profile board", "selftest"):
        call("-S", Path("site", "bin", "calreport"), *command.split(), env=environment)
    assert "MGUS" in (tmp_path / "out" / "report.html").read_text(encoding="utf-8")
