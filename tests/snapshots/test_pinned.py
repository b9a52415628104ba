"""Digests of the JSON, text and page of each job, for each task, sampling design and source.

They say that something changed. Other tests say whether the figures are right. After a deliberate
change, run `RENEW_SNAPSHOTS=1 pytest tests/snapshots`. To see what changed, compare the texts that
a failure leaves in its folder with those of `pytest --basetemp FOLDER` on the earlier commit.
"""

import hashlib
import math
import os
import re
from pathlib import Path

import pytest
from cases import LIVE, SAVED, done, jobs_of
from snapshots.shown import shown
from support import near

PINNED = Path(__file__).parent / "pinned.txt"
EVERY_PAGE = ("scores-plain", "sets-plain-arrays", "labels-runs-arrays", "labels-groups-file")

DECIMAL = re.compile(r"-?\d+(?:\.\d+(?:e[-+]\d+)?|e[-+]\d+)")


def digests(case, job):
    """The last digits of a p-value differ between machines, and any rounding has a boundary.

    So the JSON's decimals are left out of its digest. They go into a checksum, the line's last
    word, which is compared with a tolerance.
    """
    words, checksum = [case, job], 0.0
    has_page = job in ("report", "paired", "tune") or case.startswith(EVERY_PAGE)
    for format, text in shown(done(case, job), has_page).items():
        Path(f"{case}.{job}.{format}").write_text(text, encoding="utf-8")
        if format == "json":
            decimals = enumerate(map(float, DECIMAL.findall(text)))
            checksum = sum((2 + math.cos(at)) * math.asinh(x) for at, x in decimals)
            text = DECIMAL.sub("#", text)
        words.append(f"{format}={hashlib.sha256(text.encode()).hexdigest()[:8]}")
    return " ".join([*words, f"{checksum:.8f}"])


def checksums(lines):
    return {words: float(number) for words, number in (line.rsplit(" ", 1) for line in lines)}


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
        assert checksums(found) == near(checksums(pinned), 1e-6), (
            f"The full texts are in {tmp_path}"
        )
