"""Digests of the JSON, text and page of each job, for each task, sampling design and source.

They say that something changed. Other tests say whether the figures are right. After a deliberate
change, run `RENEW_SNAPSHOTS=1 pytest tests/snapshots`. To see what changed, compare the texts that
a failure leaves in its folder with those of `pytest --basetemp FOLDER` on the earlier commit.
"""

import hashlib
import os
from pathlib import Path

import pytest
from cases import LIVE, SAVED, done, jobs_of
from snapshots.shown import shown

PINNED = Path(__file__).parent / "pinned.txt"
EVERY_PAGE = ("scores-plain", "sets-plain-arrays", "labels-runs-arrays", "labels-groups-file")


def digests(case, job):
    words = [case, job]
    has_page = job in ("report", "paired", "tune") or case.startswith(EVERY_PAGE)
    for format, text in shown(done(case, job), has_page).items():
        Path(f"{case}.{job}.{format}").write_text(text, encoding="utf-8")
        words.append(f"{format}={hashlib.sha256(text.encode()).hexdigest()[:8]}")
    return " ".join(words)


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("case", LIVE + SAVED)
def test_what_users_see_is_as_pinned(case, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("COLUMNS", "100")
    found = sorted(digests(case, job) for job in jobs_of(case))
    lines = PINNED.read_text(encoding="utf-8").splitlines()
    pinned = [line for line in lines if line.split()[0] == case]
    if os.environ.get("RENEW_SNAPSHOTS"):
        others = [line for line in lines if line not in pinned and line.split()[0] in LIVE + SAVED]
        PINNED.write_text("\n".join(sorted(others + found)) + "\n", encoding="utf-8")
    else:
        assert found == pinned, f"The full texts are in {tmp_path}"
