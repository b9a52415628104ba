"""Wording and layout, as users see them. Other tests say whether the figures are right.

After a deliberate change, run `RENEW_SNAPSHOTS=1 pytest tests/snapshots` and read the diff.
"""

import json
import os
import re
from pathlib import Path

import pytest
from snapshots.shown import body
from support import write

HERE = Path(__file__).parent
COMMANDS = {
    "report": "report old.csv",
    "groups": "report old.csv --by site --metrics accuracy",
    "class": "report old.csv --class cat",
    "comparison": "compare labels.csv new.csv --metrics accuracy,recall",
    "check": "check new.csv --baseline old.csv --require accuracy>0.95 --max-drop recall[*]=0.1",
    "tuning": "tune old.csv --recall cat=0.9 --metrics recall",
    "errors": "errors new.csv",
}
# These would mostly repeat the report's.
LEFT_OUT = {"class": ["csv", "json", "html"], "groups": ["json", "html"]}
REFUSALS = [
    "report absent.csv",
    "report blank.csv",
    "report unnamed.csv",
    "report old.csv --pred guess",
    "report old.csv --metrics f1x",
    "report old.csv --class cot",
    "report old.csv --classes cat,fox",
    "report old.csv --level 95",
    "report matrix.csv --matrix",
    "compare old.csv short.csv",
    "check old.csv",
    "check old.csv --require accuracy",
    "check old.csv --require accuracy>=80",
    "tune labels.csv --recall cat=0.9",
]


@pytest.fixture(autouse=True)
def files(workspace, monkeypatch):
    monkeypatch.setenv("COLUMNS", "100")
    old, new, labels = ["id,site,label,p_cat,p_dog"], ["id,label,pred"], ["id,label,pred"]
    for row in range(20):
        label = "dog" if row % 3 else "cat"
        cat = (0.02 if row % 3 else 0.42) + row * 7 % 12 / 20
        old.append(f"{row},{'xy'[row % 2]},{label},{cat:.2f},{1 - cat:.2f}")
        labels.append(f"{row},{label},{'cat' if cat > 0.5 else 'dog'}")
        new.append(f"{row},{label},{'dog' if row in (0, 3) else label}")
    for name, lines in {"old": old, "new": new, "labels": labels, "short": new[:-2]}.items():
        write(f"{name}.csv", "\n".join(lines))
    write("blank.csv", "label,pred\ncat,cat\ndog,\n")
    write("unnamed.csv", "first,second,third\ncat,cat,dog\ndog,cat,dog\n")
    write("matrix.csv", ",cat,dog\ncat,2,9\ndog,7,1\n")


def rounded(text):
    def short(number):
        # Rounding twice keeps the last bits from deciding a tie, and adding zero drops its sign.
        return str(round(round(float(number[0]), 9), 4) + 0.0)

    return re.sub(r"-?\d+(\.\d{5,}(e-\d+)?|(\.\d+)?e-\d+)", short, text)


def outline(value, indent=""):
    """JSON with a line for each figure. Long lists show their first three entries."""
    if isinstance(value, list):
        value = value[:3] + ["..."] * (len(value) > 3)
    line = json.dumps(value, ensure_ascii=False)
    if not isinstance(value, dict | list) or ("{" not in line[1:] and len(rounded(line)) < 200):
        return line
    entries = value.items() if isinstance(value, dict) else enumerate(value)
    return "".join(f"\n{indent}{key}: {outline(each, indent + ' ')}" for key, each in entries)


def assert_as_recorded(name, text):
    text = re.sub(r'(classwise |version"?: ")\d+\.\d+[\w.]*\w', r"\1VERSION", rounded(text))
    text = re.sub(r" +$", "", text.strip("\n"), flags=re.MULTILINE) + "\n"
    if os.environ.get("RENEW_SNAPSHOTS"):
        (HERE / name).write_text(text, encoding="utf-8")
    assert text == (HERE / name).read_text(encoding="utf-8")


@pytest.mark.parametrize("kind", COMMANDS)
def test_a_result_looks_as_recorded(kind, command):
    tidy = {"md": str, "csv": str, "json": lambda text: outline(json.loads(text)), "html": body}
    for suffix in LEFT_OUT.get(kind, []):
        del tidy[suffix]
    outputs = [word for suffix in tidy for word in ("--output", f"shown.{suffix}")]
    text = command.text(*COMMANDS[kind].split(), *outputs, status=int(kind == "check"))
    parts = [f"$ classwise {COMMANDS[kind]}\n{text}"]
    for suffix, tidied in tidy.items():
        shown = tidied(Path(f"shown.{suffix}").read_text(encoding="utf-8"))
        parts.append(f"======== {suffix}\n{shown.strip()}\n")
    assert_as_recorded(f"{kind}.txt", "\n".join(parts))


def test_refusals_read_as_recorded(command):
    parts = (f"$ classwise {line}\n{command.refusal(*line.split())}" for line in REFUSALS)
    assert_as_recorded("refusals.txt", "\n".join(parts))
