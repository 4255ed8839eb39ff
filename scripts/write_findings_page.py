"""Write docs/findings.md from the catalogue: python scripts/write_findings_page.py"""

from pathlib import Path

from calreport.findings import CATALOGUE

PAGE = Path(__file__).parent.parent / "docs" / "findings.md"
INTRODUCTION = """\
# Findings

<!-- Written by scripts/write_findings_page.py from calreport/findings.py. -->

A finding is `serious`, a `warning` or a `note`. Page one names every serious finding and warning, and none changes the
exit status. `calreport explain CODE` prints an entry. [Validation](validation.md) says how often they are raised.
"""


def findings_page() -> str:
    entries = [
        f"## `{entry.code}`\n\n**{entry.title}** ({entry.severity_text}). {entry.explanation}\n\n"
        f"- Raised when: {entry.threshold}\n- Remedy: {entry.remedy}\n"
        for entry in CATALOGUE.values()
    ]
    return "\n".join([INTRODUCTION, *entries])


if __name__ == "__main__":
    PAGE.write_text(findings_page(), encoding="utf-8")
