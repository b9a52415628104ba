"""A file too large to hold gives what a held one gives, in few passes."""

import gc
import tracemalloc
from collections import Counter

import numpy as np
import pytest
from engines.made_up import SCORES, assert_same, predictions
from sklearn.metrics import roc_auc_score

import classwise as cw
from classwise._engines import first_pass
from classwise._inputs.tables import columnar, delimited, json_text
from classwise._tally.rows import reader

TABLE = predictions()
LABELS = TABLE[["id", "y_true", "y_pred"]]
OLD = TABLE[["id", "y_true", *SCORES]]
NEW = OLD.assign(**{name: TABLE["q" + name[1:]] for name in SCORES})
WRITERS = {
    "csv": lambda table, path: table.to_csv(path, index=False),
    "jsonl": lambda table, path: table.to_json(path, orient="records", lines=True),
    "parquet": lambda table, path: table.to_parquet(path, index=False),
}
every_format = pytest.mark.parametrize("kind", WRITERS)


@pytest.fixture
def saved(tmp_path):
    def save(table, name):
        WRITERS[name.partition(".")[2]](table, tmp_path / name)
        return tmp_path / name

    return save


@pytest.fixture
def stream(monkeypatch):
    """From the call on, files come in several pieces and are not held. It counts the passes."""
    passes = Counter()

    def counting(frames):
        def counted(table, *columns):
            passes[table.name] += 1
            return frames(table, *columns)

        return counted

    def start():
        monkeypatch.setattr(first_pass, "MOST_HELD_ROWS", 100)
        monkeypatch.setattr(first_pass, "MOST_HELD_SCORES", 100)
        monkeypatch.setattr(reader, "CHUNK_VALUES", 700)
        monkeypatch.setattr(delimited, "BLOCK_SIZE", 4_000)
        monkeypatch.setattr(json_text, "BLOCK_SIZE", 20_000)
        monkeypatch.setattr(columnar, "FRAME_VALUES", 700)
        for table in (delimited.Delimited, json_text.JsonLines, columnar.Scan):
            monkeypatch.setattr(table, "frames", counting(table.frames))
        return passes

    return start


def comparison(*paths, **options):
    return cw.compare(*(cw.evaluate_table(path, **options) for path in paths))


def refusal(call, *arguments, **options):
    with pytest.raises(cw.InputError) as caught:
        call(*arguments, **options)
    return str(caught.value)


@pytest.mark.parametrize(
    ("kind", "table", "options", "most_passes"),
    [
        ("csv", LABELS, {}, 1),
        ("csv", LABELS, {"by": "site", "cluster": "patient"}, 1),
        ("csv", OLD, {}, 3),
        # A class looks miscalibrated here, and under weights it takes a pass to confirm that.
        ("jsonl", OLD, {"weight": "w", "count": "n"}, 4),
        ("parquet", OLD, {"by": "site"}, 4),
        ("parquet", OLD, {"cluster": "patient"}, 4),
        # With twelve groups, a pass for each would show.
        ("parquet", OLD, {"by": "ward"}, 6),
        ("parquet", OLD, {"by": "ward", "cluster": "patient"}, 8),
        ("parquet", OLD.assign(**np.log(2 * OLD[SCORES])), {"by": "ward"}, 11),
    ],
)
def test_the_report_is_the_same(saved, stream, kind, table, options, most_passes):
    others = TABLE.assign(ward=TABLE["patient"] % 12)[list(options.values())]
    path = saved(table.join(others), f"a.{kind}")
    held = cw.evaluate_table(path, **options)
    passes = stream()
    found = cw.evaluate_table(path, **options)
    assert str(found) == str(held)
    assert_same(found, held)
    assert 0 < passes.total() <= most_passes


@pytest.mark.parametrize("options", [{}, {"by": "site", "cluster": "patient"}])
def test_operating_points_are_the_same(saved, stream, options):
    path = saved(OLD.join(TABLE[list(options.values())]), "a.parquet")
    options = {
        "metrics": [
            "precision_at_recall_0.8",
            "recall_at_specificity_0.9",
            "lift_at_top_0.1",
            "net_benefit_0.2",
        ]
    } | options
    held = cw.evaluate_table(path, **options)
    stream()
    assert_same(cw.evaluate_table(path, **options), held)


@every_format
def test_the_errors_are_the_same(saved, stream, kind):
    path = saved(TABLE, f"a.{kind}")
    held = cw.evaluate_table(path, scores="p_*").errors()
    stream()
    assert cw.evaluate_table(path, scores="p_*").errors().equals(held)
    assert len(held) == (TABLE["y_true"] != TABLE["y_pred"]).sum()


def test_an_approximate_auc_is_within_its_stated_bound(saved, stream, monkeypatch):
    monkeypatch.setattr("classwise._inference.scores.curves._MOST_THRESHOLDS", 64)
    stream()
    found = cw.evaluate_table(saved(OLD, "a.parquet"))["auc", "cat"]
    bound = float(found.note.partition("within ")[2].split()[0])
    assert (
        0 < abs(found.value - roc_auc_score(OLD["y_true"] == "cat", OLD["p_cat"])) <= bound < 0.02
    )


@pytest.mark.parametrize(
    ("old", "new", "options", "most_passes"),
    [
        pytest.param(LABELS, LABELS.assign(y_pred=TABLE["rival"]), {}, 2, id="labels"),
        pytest.param(OLD, NEW, {"scores": "p_*"}, 5, id="scores"),
        pytest.param(OLD.drop(columns="id"), NEW, {"scores": "p_*"}, 5, id="by position"),
        pytest.param(OLD, NEW[::-1], {"scores": "p_*"}, 3, id="in another order"),
        pytest.param(OLD[5:], NEW[:-7], {"scores": "p_*", "missing": "drop"}, 3, id="unmatched"),
        pytest.param(OLD, NEW[:-7], {"scores": "p_*", "missing": "wrong"}, 3, id="cut short"),
    ],
)
def test_a_comparison_is_the_same(saved, stream, old, new, options, most_passes):
    paths = saved(old, "old.csv"), saved(new, "new.parquet")
    held = comparison(*paths, **options)
    passes = stream()
    assert_same(comparison(*paths, **options), held)
    assert 0 < max(passes.values()) <= most_passes


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        (LABELS, LABELS.drop(555), 'row 556: id "555" is not in'),
        (LABELS.replace({"id": {555: 554}}),) * 2 + ('row 556: duplicate id "554"',),
        (LABELS.replace({"id": {555: 3}}),) * 2 + ('row 556: duplicate id "3"',),
        (LABELS.replace({"id": {555: None}}),) * 2 + ('row 556: column "id" is empty',),
        (LABELS, LABELS.assign(y_true=[*LABELS["y_true"][:-1], "cat"]), 'id "599" is "wolf"'),
        (LABELS.drop(columns="id"), LABELS[:-1], "has 600 rows and"),
    ],
)
def test_rows_that_do_not_pair_are_refused_alike(saved, stream, old, new, words):
    paths = saved(old, "old.csv"), saved(new, "new.csv")
    held = refusal(comparison, *paths)
    stream()
    assert refusal(comparison, *paths) == held
    assert words in held


@every_format
@pytest.mark.parametrize(
    ("column", "value", "options"),
    [
        ("y_pred", None, {}),
        ("w", -1, {"weight": "w"}),
        ("y_true", "yak", {"classes": ["cat", "dog", "tiger", "wolf"]}),
        ("p_dog", np.nan, {}),
    ],
)
def test_a_bad_row_is_refused_with_its_place(saved, stream, kind, column, value, options):
    table = TABLE.copy()
    table.loc[555, column] = value
    path = saved(table, f"a.{kind}")
    held = refusal(cw.evaluate_table, path, scores="p_*", **options)
    stream()
    assert refusal(cw.evaluate_table, path, scores="p_*", **options) == held
    assert f'row 556: column "{column}"' in held


def test_a_file_that_changes_between_passes_is_refused(saved, stream):
    stream()
    found = cw.evaluate_table(saved(OLD, "a.csv"))
    saved(NEW[:300], "a.csv")
    assert "changed" in refusal(found.errors)


def test_a_tally_takes_masks_in_constant_memory():
    rng, tally, held = np.random.default_rng(0), cw.Tally(ignore=255), []
    truth, pred = rng.integers(0, 21, (2, 4, 64, 64), np.uint8)
    truth[:, 0] = 255
    tracemalloc.start()
    for _ in range(2):
        for _ in range(100):
            tally.update(truth, pred)
        gc.collect()
        held.append(tracemalloc.get_traced_memory()[0])
    tracemalloc.stop()
    # A hundred more batches leave less behind than one of them takes.
    assert held[1] - held[0] < truth.nbytes + pred.nbytes
    assert tally.result().rows == 200 * 4 * 63 * 64


@every_format
def test_the_blocks_of_a_held_file_share_one_array_of_scores(kind, saved, stream, monkeypatch):
    path = saved(OLD, f"old.{kind}")
    whole = cw.evaluate_table(path)
    stream()
    monkeypatch.setattr(first_pass, "MOST_HELD_ROWS", len(OLD))
    monkeypatch.setattr(first_pass, "MOST_HELD_SCORES", OLD[SCORES].size)
    report = cw.evaluate_table(path)
    batches, source = report._result.predictions.reader.batches, report._result.predictions.source
    assert len(batches) > 1
    assert all(np.shares_memory(each.scores, source.held.scores.values) for each in batches)
    assert_same(report, whole)
