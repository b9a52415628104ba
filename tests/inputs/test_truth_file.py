import numpy as np
import pytest

from classwise._common.errors import InputError
from classwise._inputs.columns.roles import resolve
from classwise._inputs.options import Options

TRUTH = "id,label\n1,a\n2,b\n3,c\n"


@pytest.fixture
def pairs(read, write):
    def pairs(run, truth=TRUTH, **options):
        given = Options.of({"truth_file": write(truth, "truth.csv"), **options})
        table, layout = resolve(write(run) if isinstance(run, str) else run, given)
        return list(zip(*read(table, [layout.truth, layout.pred]).values(), strict=True))

    return pairs


@pytest.mark.parametrize(
    "run",
    [
        "id,pred\n3,z\n1,x\n2,y\n",
        "ID,label,score\n3.0,z,1\n 1,x,1\n2,y,1\n",
        ",id,species\n0,3,z\n1,1,x\n2,2,y\n",
        {"id": [3, 1, 2], "pred": ["z", "x", "y"]},
    ],
)
def test_rows_are_paired_by_id(run, pairs):
    assert pairs(run) == [("c", "z"), ("a", "x"), ("b", "y")]


def test_a_shared_column_pairs_rows_only_if_it_is_unique(pairs):
    run = "image_id,pred\n2,y\n1,x\n"
    assert pairs(run, "image_id,label\n1,a\n2,b\n") == [("b", "y"), ("a", "x")]
    assert pairs(run, "image_id,label\n1,a\n1,b\n") == [("a", "y"), ("b", "x")]


def test_unmatched_rows_come_through_as_nulls_when_allowed(pairs):
    found = pairs("id,pred\n3,z\n9,w\n1,x\n", missing="drop")
    assert found == [("c", "z"), (None, "w"), ("a", "x"), ("b", None)]


@pytest.mark.parametrize(
    ("run", "saying"),
    [
        ("id,pred\n1,x\n2,y\n1,z\n", 'run.csv, row 3: duplicate id "1".*row 1'),
        ("id,pred\n1,x\n,y\n", 'run.csv, row 2: column "id" is empty'),
        ("id,pred\n1,x\n3,z\n", '(?s)truth.csv, row 2: id "2" is not in run.csv.*wrong'),
        ("id,pred\n1,x\n2,y\n3,z\n4,w\n", 'run.csv, row 4: id "4" is not in truth.csv'),
        ("id,pred\n01,x\n02,y\n", "no id in common"),
        ("pred\nx\ny\n", "run.csv has 2 rows and truth.csv has 3"),
        ("pred\nw\nx\ny\nz\n", "run.csv has 4 rows and truth.csv has 3"),
    ],
)
def test_rows_that_do_not_pair_are_refused(run, saying, pairs):
    with pytest.raises(InputError, match=saying):
        pairs(run)


def test_a_first_label_is_not_lost_as_a_header(pairs):
    with pytest.raises(InputError, match=r"(?s)looks like data.*no_header"):
        pairs("a\nb\na\n", "a\na\nb\n")
    assert pairs("a\nb\na\n", "a\na\nb\n", no_header=True) == [("a", "a"), ("a", "b"), ("b", "a")]


def test_a_place_is_in_the_file_that_holds_the_cell(write):
    options = Options(truth_file=write(TRUTH, "truth.csv"))
    table, _ = resolve(write("id,pred\n3,z\n1,x\n2,y\n"), options)
    assert (table.place(1, "label"), table.place(1, "pred")) == (
        "truth.csv, row 3",
        "run.csv, row 1",
    )


def test_one_hot_truth_beside_scores_from_savetxt(read, write):
    np.save(write(b"", "truth.npy"), np.eye(2)[[1, 0, 1]])
    np.savetxt("run.txt", [[0.25, 0.75]] * 3)
    table, layout = resolve("run.txt", Options(truth_file="truth.npy", no_header=True))
    assert (layout.scores, layout.scores_named) == (("1", "2"), False)
    assert list(read(table, [layout.truth, "2"], ["2"]).values()) == [[1, 0, 1], [0.75] * 3]
    assert any("by position" in note for note in table.notes)
