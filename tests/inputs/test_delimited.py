import gzip
import io
import os
import threading

import pytest

from classwise._common.errors import InputError
from classwise._inputs.options import Options
from classwise._inputs.tables import delimited
from classwise._inputs.tables.files import watching
from classwise._inputs.tables.readers import open_table

CLEAN = "y_true,y_pred,p\ncat,cat,0.9\ncat,léo,0.4\nléo,léo,0.25\n"
EXPECTED = {"y_true": ["cat", "cat", "léo"], "y_pred": ["cat", "léo", "léo"], "p": [0.9, 0.4, 0.25]}
SPELLINGS = {
    "byte-order mark": "\ufeff" + CLEAN,
    "windows": CLEAN.replace("\n", "\r\n"),
    "old mac": CLEAN.replace("\n", "\r"),
    "doubled line ends": CLEAN.replace("\n", "\r\r\n"),
    "no last line end": CLEAN.rstrip(),
    "european": CLEAN.replace(",", ";").replace(".", ","),
    "tabs with decimal commas": CLEAN.replace(",", "\t").replace(".", ","),
    "bars": CLEAN.replace(",", "|"),
    "aligned with spaces": CLEAN.replace(",", "   ").replace("\n", " \n"),
    "declared separator": "sep=:\n" + CLEAN.replace(",", ":"),
    "title": "Predictions\n\n" + CLEAN,
    "padded title": "Run 3,,\n,,\n" + CLEAN,
    "title as wide as the table": "Model A, run 3, March\n" + CLEAN,
    "notes": "# target: species\nTarget,species\n" + CLEAN,
    "blank rows": CLEAN.replace("0.4\n", '0.4\n\n,,\n , ,\n"","",""\n') + "\n\n",
    "spaces around quotes": CLEAN.replace("cat,léo,", 'cat, "léo", '),
    "trailing separator": CLEAN.replace("\n", ",\n"),
    "trailing separator below the header": CLEAN.replace("\n", ",\n").replace("p,\n", "p\n"),
    "row names of R": 'y_true,y_pred,p\n"1",cat,cat,0.9\n"2",cat,léo,0.4\n"3",léo,léo,0.25\n',
    "free text": 'y_true,text,y_pred,p\ncat,"a,\n""b""",cat,.9\ncat,5" x,léo,.4\nléo,6",léo,.25\n',
    "gzipped": gzip.compress(CLEAN.encode()),
}


@pytest.fixture(params=[8, 1 << 22], ids=["small blocks", "one block"])
def any_block_size(request, monkeypatch):
    monkeypatch.setattr(delimited, "BLOCK_SIZE", request.param)


@pytest.mark.usefixtures("any_block_size")
@pytest.mark.parametrize("name", SPELLINGS)
def test_every_spelling_reads_the_same(name, read, write):
    assert read(write(SPELLINGS[name]), EXPECTED, ["p"]) == EXPECTED


def test_skipped_lines_are_noted(write):
    (note,) = open_table(write("Run 3\nby Ann\n" + CLEAN), Options()).notes
    assert "2 lines" in note
    assert "Run 3" in note


def test_classes_named_like_columns_are_not_taken_for_the_header(read, write):
    text = "a,b\nx,x\ntarget,actual\ntarget,actual\n"
    assert read(write(text))["a"] == ["x", "target", "target"]


def test_one_column_is_not_split_at_its_commas_or_spaces(read, write):
    assert read(write("label\nCause(a,b)\nsea lion\n")) == {"label": ["Cause(a,b)", "sea lion"]}


def test_spaces_in_every_name_and_label_do_not_separate(read, write):
    columns = read(write("True Label,Predicted Label\nClass 1,Class 2\n"))
    assert columns == {"True Label": ["Class 1"], "Predicted Label": ["Class 2"]}
    assert read(write("species\nIris setosa\nIris setosa\n")) == {"species": ["Iris setosa"] * 2}


@pytest.mark.parametrize("separator", "\t ")
def test_a_lone_quote_in_an_unquoted_file_of_tokens_is_text(separator, read, write):
    text = 'token label\n" O\nParis LOC\n" O\n\n"so O\n'.replace(" ", separator)
    assert read(write(text)) == {
        "token": ['"', "Paris", '"', '"so'],
        "label": ["O", "LOC", "O", "O"],
    }


def test_a_missing_value_in_a_file_of_one_column_keeps_its_row(read, write):
    assert read(write('pred\na\n""\n\nb\n')) == {"pred": ["a", "", "b"]}


def test_labels_are_not_taken_for_row_names(read, write):
    with pytest.raises(InputError, match="row 1: found 3 values"):
        read(write("label,pred\na,a,1\nb,b,2\n"))


def test_text_that_starts_like_compressed_data(read, write):
    assert read(write("label,pred\nx^2,x^3\n")) == {"label": ["x^2"], "pred": ["x^3"]}


def test_blank_and_repeated_names_get_their_position(write):
    columns = open_table(write(",label,label\n0,a,b\n"), Options()).columns
    assert columns == ("(column 1)", "label (column 2)", "label (column 3)")


@pytest.mark.usefixtures("any_block_size")
@pytest.mark.parametrize(
    ("rows", "saying"),
    [
        ("a,b\n", "found 2 values where the table has 3"),
        ("a,b,1,2\n", "found 4 values"),
        ("a,b\na,b,1,2\n", "found 2 values"),
        ('"a",b\n', "found 2 values"),
        ('a,"b,1\na,b,1\n', "a quote opens"),
        ('a,"b,1\na,"b",1\n', "a quote opens"),
        ('a,b,"1', "a quote opens"),
        ("y_true,y_pred,p\n", "the header appears again"),
        ("a,b,oops\n", 'column "p" holds "oops", which is not a number'),
    ],
)
def test_a_bad_row_is_refused_with_its_place(rows, saying, read, write):
    good = "y_true,y_pred,p\n" + '"two\nlines",b,1\n' + "\n" + "a,b,1\n" * 300
    with pytest.raises(InputError, match=rf"run.csv, row 302 \(line 305\): {saying}"):
        read(write(good + rows), ["y_true", "p"], ["p"])


def test_a_line_is_given_only_where_it_differs_from_the_row(write):
    table = open_table(write('label,pred\na,"b\nc"\nd,e\n'), Options())
    assert [table.place(row, "pred") for row in (1, 2)] == [
        "run.csv, row 1",
        "run.csv, row 2 (line 4)",
    ]


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["1e-3 ", "\u22122", "", "NA"], [0.001, -2, None, None]),
        (["1,234", "0,5"], [1.234, 0.5]),
        (["[0.1, 0.9]", "[1 0]", "", "tensor([0.5, 0.5])"], [[0.1, 0.9], [1, 0], None, [0.5, 0.5]]),
    ],
)
def test_numbers_as_they_are_written(cells, expected, read, write):
    text = "label,p\n" + "".join(f'a,"{cell}"\n' for cell in cells)
    assert read(write(text), ["p"], ["p"])["p"] == expected


@pytest.mark.parametrize(
    ("cell", "saying"), [("1,000", "thousands"), ("[1, x]", "list of numbers"), ("9%", "number")]
)
def test_unclear_numbers_are_refused(cell, saying, read, write):
    with pytest.raises(InputError, match=f"row 1.*{saying}"):
        read(write(f'label,n\na,"{cell}"\n'), ["n"], ["n"])


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16", "utf-16-le"])
def test_another_encoding_is_named_not_guessed(encoding, read, write):
    name = write(CLEAN.encode(encoding))
    with pytest.raises(InputError, match="encoding"):
        read(name)
    assert read(name, numeric=["p"], encoding=encoding) == EXPECTED


@pytest.mark.parametrize("options", [{"encoding": "hex"}, {"separator": "::"}])
def test_a_bad_reading_option_is_named(options, read, write):
    with pytest.raises(InputError, match=next(iter(options))):
        read(write(CLEAN), **options)


def test_standard_input_can_be_read_twice(monkeypatch, read):
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(CLEAN.encode())))
    table = open_table("-", Options())
    assert read(table, numeric=["p"]) == read(table, numeric=["p"]) == EXPECTED


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="needs named pipes")
def test_a_named_pipe(tmp_path, read):
    os.mkfifo(pipe := tmp_path / "pipe")
    threading.Thread(target=pipe.write_bytes, args=[CLEAN.encode()], daemon=True).start()
    assert read(pipe, numeric=["p"]) == EXPECTED


def test_a_file_that_changes_between_passes_is_refused(read, write):
    table = open_table(write(CLEAN), Options())
    write(CLEAN + "cat,cat,1\n")
    with pytest.raises(InputError, match="has changed"):
        read(table)


def test_a_name_is_neither_a_pattern_nor_an_address(read, write):
    write(CLEAN)
    with pytest.raises(InputError, match=r'no such file. Did you mean "run.csv"'):
        read("ru*.csv")
    with pytest.raises(InputError, match="Only local files"):
        read("file://run.csv")


def test_progress_ends_at_the_size_of_the_file(read, write):
    calls = []
    with watching(lambda *call: calls.append(call)):
        read(write(CLEAN))
    assert calls[-1] == ("run.csv", len(CLEAN.encode()), len(CLEAN.encode()))


@pytest.mark.usefixtures("any_block_size")
@pytest.mark.parametrize("separator", ",;")
def test_quotes_escaped_with_a_backslash(separator, read, write):
    texts = ['say "no, thanks"', "plain", '15"', 'two\n"lines', 'a, "b", c', 'last"']
    cells = ['"' + text.replace('"', '\\"') + '"' for text in texts]
    rows = ["text,label".replace(",", separator), *(f"{cell}{separator}a\n" for cell in cells)]
    assert read(write("\n".join(rows))) == {"text": texts, "label": ["a"] * 6}


@pytest.mark.usefixtures("any_block_size")
def test_a_backslash_before_a_closing_quote_is_text(read, write):
    text = 'path,label\n"C:\\a\\",x\n\n"C:\\b\\","y"\n'
    assert read(write(text)) == {"path": ["C:\\a\\", "C:\\b\\"], "label": ["x", "y"]}


def test_quotes_inside_long_texts_hide_no_separator(read, write):
    long = "word " * 100
    text = f'text,label\n"{long}, ""x""\n",a\n'
    assert read(write(text)) == {"text": [f'{long}, "x"\n'], "label": ["a"]}
    with pytest.raises(InputError, match="found 3 values where the table has 2"):
        read(write(f'{text}{long}15",17" screen,b\n'))


def test_mixed_escapes_are_refused_by_name(read, write):
    with pytest.raises(InputError, match="backslash"):
        read(write('text,label\n"a ""b""",x\n"c \\"d, e\\"",y\n'))


def test_skipped_lines_may_hold_anything_and_still_count(read, write):
    notes = 'label,pred,id\n\n"open\n' + "note\n" * 200
    assert read(write(notes + CLEAN), numeric=["p"], skip_lines=203) == EXPECTED
    with pytest.raises(InputError, match=r"row 4 \(line 208\)"):
        read(write(notes + CLEAN + "a,b\n"), skip_lines=203)
    with pytest.raises(InputError, match=r"nothing below line 900.*skip_lines"):
        read(write(CLEAN), skip_lines=900)


def test_a_refusal_offers_to_skip_notes(read, write):
    name = write("@RELATION trees\n\n@DATA\n" + "1,a,b\n" * 5)
    with pytest.raises(InputError, match="pass 3 as skip_lines"):
        read(name, no_header=True)
    assert read(name, no_header=True, skip_lines=3)["2"] == ["a"] * 5
    with pytest.raises(InputError) as ragged:
        read(write("1,a,b\n1,a\n" + "1,a,b\n" * 5), no_header=True)
    assert "skip_lines" not in str(ragged.value)


def test_a_first_column_without_a_name_is_the_index(write):
    assert open_table(write(",label\n7,a\n"), Options()).index_column == "(column 1)"
    assert open_table(write("label,\na,\n"), Options()).index_column is None
