import csv
import html
import io
import json
import shlex

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy.stats import fisher_exact
from sklearn.metrics import f1_score
from support import EXAMPLES, codes, near, text_of

import classwise as cw

TICKETS = pd.read_csv(EXAMPLES / "tickets.csv")
PLANTED = {"channel": "phone", "language": "es"}
IS_PLANTED = (TICKETS.channel == "phone") & (TICKETS.language == "es")
ROW = np.arange(800)
IS_WEAK = ROW % 4 == 0


def found(table, *arguments, **options):
    return cw.evaluate_table(table, **options).slices(*arguments).to_dict()["slices"]


def weak(columns):
    """The rows that `IS_WEAK` marks are wrong 60% of the time, and the others 4%."""
    truth, is_wrong = ROW // 4 % 2, np.where(IS_WEAK, 15, 1) > ROW // 8 % 25
    return pd.DataFrame({"y_true": truth, "y_pred": truth ^ is_wrong, **columns})


def either(inside, outside):
    return np.where(IS_WEAK, inside, outside)


@pytest.mark.parametrize("role", [None, "weight", "count"])
def test_the_figures_of_a_slice(role):
    table = TICKETS.assign(w=1 + TICKETS.id % 3 if role else 1)
    right = (table.label == table.pred) * table.w
    recall = right.groupby(table.label).sum() / table.w.groupby(table.label).sum()
    first, own = found(table, **{role: "w"} if role else {})[0], table[IS_PLANTED]
    assert first["where"] == PLANTED
    assert first["rows"] == (own.w.sum() if role == "count" else len(own))
    assert first["value"] == near(right[IS_PLANTED].sum() / own.w.sum())
    assert first["expected"] == near(np.average(own.label.map(recall), weights=own.w))
    assert first["low"] < first["value"] < first["high"]


def test_other_metrics():
    own = TICKETS[IS_PLANTED]
    first = found(TICKETS, None, "macro_f1")[0]
    assert first["value"] == near(f1_score(own.label, own.pred, average="macro"))
    (only,) = found(weak({"x": IS_WEAK}), None, "fpr[1]")
    assert (only["value"], only["expected"]) == (near(0.6), near(0.6 / 4 + 0.04 * 3 / 4))


@pytest.mark.parametrize(("inside", "wrong", "others"), [(30, 9, 60), (200, 25, 30), (15, 4, 12)])
def test_p_is_close_to_fishers(inside, wrong, others):
    is_wrong = (wrong > ROW) | (len(ROW) - others <= ROW)
    result = cw.evaluate(ROW * 0, 1 * is_wrong).slices({"x": inside > ROW})
    counts = [[wrong, inside - wrong], [others, len(ROW) - inside - others]]
    exact = result.tested * fisher_exact(counts, "greater").pvalue
    assert result.tested == 2
    assert exact / 1.5 < result.table["p_adjusted"].item() < exact * 8


def test_a_hard_class_is_no_slice():
    is_email, is_wrong = TICKETS.channel == "email", TICKETS.label != TICKETS.pred
    rest = ~IS_PLANTED
    assert fisher_exact(pd.crosstab(is_email[rest], is_wrong[rest]), "greater").pvalue < 0.001
    result = cw.evaluate_table(TICKETS[rest]).slices()
    assert result.where == []
    assert f"No slice stands out, of {result.tested} tested" in str(result)


def test_nearly_the_same_rows_are_shown_once():
    table = weak({"a": IS_WEAK, "b": IS_WEAK | (ROW % 100 == 1)})
    assert len(found(table, "a")) == len(found(table, "b")) == len(found(table)) == 1


def test_counts_equal_repeated_rows():
    table = TICKETS.drop(columns=["id", "age"])
    counted = table.value_counts().reset_index(name="n")
    for ours, theirs in zip(found(counted, count="n"), found(table), strict=True):
        assert ours.pop("where") == theirs.pop("where")
        assert ours == pytest.approx(theirs)


def test_a_few_bad_clusters_are_no_slice():
    cluster = ROW // 20
    table = pd.DataFrame({"y_true": ROW % 2, "y_pred": ROW % 2 ^ (cluster < 2), "c": cluster})
    table["site"] = cluster // 5
    assert found(table, "site")[0]["where"] == {"site": "0"}
    assert found(table, cluster="c") == []


def test_rows_that_are_left_out():
    table = TICKETS.assign(label=TICKETS.label.mask(TICKETS.id % 7 == 0, "skip"))
    kept, over = table[table.label != "skip"], ["channel", "language"]
    assert found(table, over, ignore="skip") == found(kept, over) != []
    assert found(table.replace("skip", None), over, missing="drop") == found(kept, over)


@pytest.mark.parametrize("beside_truth", [False, True])
def test_a_truth_file(command, beside_truth):
    about = ["channel", "language", "age"]
    TICKETS[["id", "label", *about * beside_truth]][::-1].to_csv("truth.csv", index=False)
    TICKETS[["id", "pred", *about * (not beside_truth)]].to_csv("pred.csv", index=False)
    arguments = "slices", "pred.csv", "--truth-file", "truth.csv"
    assert command.json(*arguments)["slices"] == found(TICKETS)
    wrong = TICKETS.id[IS_PLANTED & (TICKETS.label != TICKETS.pred)]
    assert listed_rows(command, command.text(*arguments), "id") == list(wrong)


def listed_rows(command, text, key="row"):
    line = text.partition("To list the errors in each:\n")[2].splitlines()[0]
    return sorted(int(each[key]) for each in command.json(*shlex.split(line)[1:])["errors"])


DAYS = [f"-{1 + at % 27:02}" for at in ROW]
DATES = np.char.add(either("2024-03", "2024-04"), DAYS)
AMOUNTS = either(ROW / 1000, 10 + ROW / 100)
KINDS = {
    "numbers": ("x", AMOUNTS),
    "decimal commas": ("x", [f"{each:.3f}".replace(".", ",") for each in AMOUNTS]),
    "negative": ("x", -AMOUNTS * 1e-9),
    "blank numbers": ("x", either(np.nan, ROW / 7)),
    "blank text": ("x", either("", "b")),
    "few numbers": ("x", either(1.0, 2.5)),
    "codes": ("zip", either(1001, 2000 + ROW % 30)),
    "flags": ("x", IS_WEAK),
    "dates": ("month of x", DATES),
    "dates with gaps": ("month of x", np.where(ROW % 100 == 1, "NA", DATES)),
    "free text": ("length of x", [f"no {at:03}" + " ha" * (at % 4 * 9) for at in ROW]),
    "blank free text": ("length of x", either("", [f"no {at:03}" for at in ROW])),
    "even free text": ("length of x", either([f"no {at:03}" for at in ROW], "")),
}


@pytest.mark.parametrize("suffix", ["csv", "parquet"])
@pytest.mark.parametrize("kind", KINDS)
def test_kinds_of_column(command, kind, suffix):
    name, values = KINDS[kind]
    table = weak({name.split()[-1]: values})
    getattr(table, f"to_{suffix}")(f"t.{suffix}", index=False)
    first = command.json("slices", f"t.{suffix}")["slices"][0]
    assert (list(first["where"]), first["rows"], first["value"]) == ([name], 200, near(0.4))
    wrong = ROW[IS_WEAK & (table.y_true != table.y_pred)] + 1
    assert listed_rows(command, command.text("slices", f"t.{suffix}")) == list(wrong)


@pytest.mark.parametrize(
    "values",
    [
        pd.to_datetime(DATES),
        pd.to_datetime(DATES).tz_localize("UTC"),
        pd.to_datetime(either("2024-03-01", "2024-04-01")),
        pd.to_timedelta(AMOUNTS, "s"),
        pd.to_timedelta(either(1, 2), "s"),
        pd.Categorical(either("a", "b")),
        pd.cut(AMOUNTS, [-1, 5, 50]),
        pd.array(either(None, 3), "Int64"),
        AMOUNTS.astype(np.float32),
        either(0.1, 0.2).astype(np.float32),
        pd.PeriodIndex(either("2024-03", "2024-04"), freq="M"),
        [1 if each else "b" for each in IS_WEAK],
    ],
)
def test_types_in_memory(values):
    result = cw.evaluate_table(weak({"x": values}))
    assert result.errors(where=result.slices().where[0])["row"].sort().to_list() == [
        at + 1 for at in ROW[IS_WEAK] if at // 8 % 25 < 15
    ]


ODD = ["a=b", "=1+1", "-x", "it's $HOME", "<b>&_{%}|*", "a,b", "@f", "a\\", "a\nb", "\x1b[1m", "年"]


@pytest.mark.parametrize("text", [*ODD, "under 5", "NA", "007", "length of y_true", "x" * 90])
def test_odd_names_and_values(command, text):
    table = weak({text: either(text, "other")})
    table.to_csv("t.csv", index=False)
    assert command.json("slices", "t.csv")["slices"][0]["where"] == {text: text}
    printed = command.text("slices", "t.csv")
    assert "\x1b" not in printed
    assert listed_rows(command, printed) == list(ROW[IS_WEAK & (table.y_true != table.y_pred)] + 1)
    (row,) = csv.DictReader(io.StringIO(command.text("slices", "t.csv", "--format", "csv")))
    assert row["slice"].removeprefix("'") == f"{text} is {text}".replace("\x1b", r"\x1b")
    assert row["slice"][0] not in "=-@"


def test_a_column_named_like_a_length(command):
    table = weak({"x": KINDS["free text"][1], "length_of_x": ROW % 3})
    table.to_csv("t.csv", index=False)
    wrong = ROW[IS_WEAK & (table.y_true != table.y_pred)] + 1
    assert listed_rows(command, command.text("slices", "t.csv")) == list(wrong)


def test_saving_and_loading(workspace):
    text = "<i>$a_b$</i>"
    result = cw.evaluate_table(weak({text: either(text, "other")})).slices()
    saved = {}
    for suffix in ("txt", "json", "md", "csv", "tex", "html", "svg", "png", "pdf"):
        result.save(f"s.{suffix}")
        saved[suffix] = (workspace / f"s.{suffix}").read_text("utf-8", "replace")
    assert text in saved["txt"]
    assert r"\$a\_b\$" in saved["tex"]
    assert "<i>" not in saved["md"].partition("\n    r.errors")[0].replace("\\<", "")
    for suffix in ("html", "svg"):
        assert text not in saved[suffix]
        assert text in html.unescape(saved[suffix])
    loaded = cw.load("s.json")
    assert loaded.to_dict() == json.loads(saved["json"])
    assert str(loaded) == str(result)
    assert loaded.table.equals(result.table)


def test_ids_and_lists_are_skipped():
    table = weak({"x": IS_WEAK, "line": ROW, "key": [f"k{at}" for at in ROW], "list": [[1]] * 800})
    result = cw.evaluate_table(pl.from_pandas(table)).slices()
    assert result.to_dict()["over"] == ["x"]
    assert codes(result) == {"columns-skipped": []}
    assert '"line", "key" and "list"' in text_of(result, "columns-skipped")


def test_refusals(command):
    assert "for nearly each row" in command.refusal("slices", "tickets.csv", "--over", "id")
    assert '"channel"' in command.refusal("slices", "tickets.csv", "--over", "chanel")
    assert "no columns besides" in command.refusal("slices", "digits_a.csv")
    assert "predicted labels" in command.refusal("slices", "digits_a.csv", "--metric", "log_loss")
    assert '"phone"' in command.refusal("errors", "tickets.csv", "--where", "channel=phon")
    assert "COLUMN=VALUE" in command.refusal("errors", "tickets.csv", "--where", "channel")
    arrays = cw.evaluate(ROW % 2, ROW % 3 % 2)
    for over, words in [
        (None, "no other columns"),
        ({"x": [1, 2]}, "has 2 rows"),
        ({"x": []}, "rows"),
        ({f"x{at}": ROW % 2 for at in range(201)}, "limit is 200"),
        ({f"x{at}_id": ROW % 80 for at in range(30)}, "limit is 2,000,000"),
    ]:
        with pytest.raises(cw.InputError, match=words):
            arrays.slices(over)
    with pytest.raises(cw.InputError, match="runs"):
        cw.evaluate_runs([arrays, cw.evaluate(ROW % 2, ROW % 5 % 2)]).slices({"x": IS_WEAK})


def test_a_perfect_model_has_nothing_to_test():
    result = cw.evaluate(ROW % 2, ROW % 2).slices({"x": ROW % 3, "y": ROW % 5})
    assert (result.tested, result.where, len(result.table)) == (0, [], 0)


@pytest.mark.parametrize("form", [pd.DataFrame.copy, dict])
def test_columns_in_another_order_than_the_arrays_are_refused(form):
    table = weak({"x": either("a", "b")})
    result = cw.evaluate(table.y_true, table.y_pred)
    assert result.slices(form(table[["x"]])).where[0] == {"x": "a"}
    with pytest.raises(cw.InputError, match="same index in different orders"):
        result.slices(form(table[["x"]].sample(frac=1, random_state=0)))
