"""Answers inside sentences: read as the one class that they name, and else a miss."""

import re

import numpy as np
import polars as pl
import pytest
from support import codes, near, text_of

import classwise as cw
from classwise._tally.labels.statements import Extractor

# For each set of classes, the answers by what a reader takes them for. None is a miss.
ANSWERS = {
    "positive|negative|neutral": {
        "positive": [
            "**Positive**",
            "POSITIVE!",
            "Sentiment: _positive_",
            "<answer>positive</answer>",
            "<positive>",
            r"$\boxed{\text{positive}}$",
            '```json\n{"label": "positive", "confidence": 0.93}\n```',
            "Is it good? Yes, positive.",
            "It is positive because there is no complaint.",
            "It is positive and not sarcastic.",
            "There is no complaint, so it is positive.",
            "If I had to choose, positive.",
            "Positive. It is a positive review.",
            "Positive: no complaints at all",
            "\uff30ositive",
            "<think>Positive or negative?</think>\npositive",
            '{"label": "positive", "sarcasm": false}',
            "Positive - no complaints",
            "positive (0.45)",
        ],
        None: [
            "I cannot tell.",
            "positively",
            "It is not positive.",
            "It isn\u2019t very positive.",
            "I don't think that it is positive",
            "It is not, in my view, positive.",
            "non-negative",
            "Far from positive.",
            "Anything but neutral",
            "Less positive than before",
            "It is unclear whether this is positive.",
            "Positive does not fit here.",
            "'Positive' would be wrong.",
            "Is it positive?",
            "Partly positive, partly negative",
            "The review is neutral. It has no negative feedback.",
            '{"positive": 0.02}',
            "<think>It seems positive at first",
            "It seems positive.</think>Mixed",
            r'{"text": "Verdict:\nnot positive"}',
            "I doubt it is positive",
            "The opposite of positive",
        ],
    },
    "spam|not_spam": {
        "spam": ["This is spam.", "No, spam.", '{"spam": true}', "Spam: 0.98", "Spam: 95%"],
        "not_spam": ["Not spam.", "It is NOT-SPAM", "**not** spam", "label=not_spam"],
        None: [
            "This is not a spam message",
            '{"is_spam": false}',
            "**Spam:** No",
            "Is this spam? No.",
            "It is spam-free",
            "Spam or not spam",
            "spammy",
            "Spam detected: No",
            '{"is_spam_message": false}',
            "Spam: none detected",
            "Spam: No it is fine",
            "Spam - No",
            "Spam (no)",
            "| spam | false |",
            "Spam score: 0.02",
            "Spam: 5%",
            '{"spam": 1e-4}',
        ],
    },
    "good|very good|polite|impolite": {
        "very good": ["Very good!", "very_good"],
        "good": ["It is good. Very."],
        "impolite": ["Impolite."],
        None: ["Good, even very good", "not very good"],
    },
    "A|B|C|I": {
        "A": ["Answer: A", "(a)", "A) apple", "A is correct", "Option A seems right", "A - a cat"],
        "B": ["(B) It is a river", "I think B", "b.", "A river, so B", "The answer is **B**."],
        None: [
            "That is a hard question",
            'It is a "hard" one',
            "A hard question",
            "I do not know",
            "A or B",
            "Option A seems right, B less so",
            "B is not right",
            "B doesn't fit",
            "e.g. a B-movie",
            "Plan-B",
            "N/A",
            "It is 37°C.",
            "First find P(A).",
        ],
    },
    "-1|1|2|4|5": {
        "4": ["4 stars", "Rating: 4.", "a 4-star review", "4.\n\nIt is good."],
        "-1": ["Label: -1", "\u22121."],
        "2": ["Step 1: read it. Rating: 2", "2 (no)"],
        "1": ["Label: 1", "1.", '{"label": 1, "confidence": 0.95}'],
        None: [
            "4.5",
            "14",
            "4th",
            "Only 1%",
            "Score: .5",
            "Step 1: read the review",
            "4-5",
            "4.5 out of 5",
            "four out of 5",
            "3.5/5",
            "From 1 to 5",
            "1. The review is short.",
        ],
    },
    "yes|no": {
        "yes": ["Yes, no doubt.", "Yes. There is no other way.", "I would say yes"],
        "no": ["No, it is not.", "No. Fish do not have legs.", "The answer is no", "No - never"],
        None: ["No idea", "There is no way to tell", "Yes and no", "No-one knows", "Yes or no?"],
    },
    "it|is|fr|other": {
        "it": ["Language: it", "It is IT."],
        "fr": ["It is fr.", "On the other hand, fr"],
        "other": ["The category is other."],
        None: ["It is French.", "I cannot read it.", "The language is: French"],
    },
    "C|C++|C#|St. Louis|Washington, DC": {
        "C++": ["It is C++."],
        "C#": ["c# code"],
        "St. Louis": ["In St. Louis."],
        "Washington, DC": ["It is Washington, DC.", "washington dc"],
    },
    "<=50K|>50K": {">50K": ["Income: > 50K"], "<=50K": ["It is <=50K."], None: ["About 50K"]},
    "ER+|ER-": {"ER-": ["It is ER-."], "ER+": ["ER+ tumour"], None: ["ER status unknown"]},
    "正面|负面": {
        "正面": ["这条评论是正面的。", "非常正面"],
        None: ["这不是正面的", "正面或负面", "正面:否"],
    },
    "肯定|否定": {"肯定": ["答えは肯定です。"], None: ["肯定ではありません", "肯定的ではない"]},
    "спам|письмо": {"спам": ["Это СПАМ."], None: ["Это не спам"]},
    "काम|खेल": {"काम": ["यह काम है।"], None: ["यह कीमा है", "यह काम नहीं है"]},
    "négatif|größe": {
        "négatif": ["Avis NE\u0301GATIF."],
        "größe": ["Die GRÖSSE."],
        None: ["Ce n'est pas négatif", "Keine Größe"],
    },
    "👍|👎": {"👍": ["I say 👍!"], None: ["👍👎"]},
}


@pytest.mark.parametrize("classes", ANSWERS, ids=range(len(ANSWERS)))
def test_realistic_answers(classes):
    names = classes.split("|")
    expected = {answer: name for name, answers in ANSWERS[classes].items() for answer in answers}
    truth = [*names, *names[:1] * len(expected)]
    result = cw.evaluate(truth, [*names, *expected], extract=True)
    assert readings(result) == expected


def readings(result):
    return {each["answer"]: each["read_as"] for each in result.to_dict()["extracted"]}


def test_a_model_that_repeats_itself():
    answer = "cat " * 20_000 + "!"
    assert cw.evaluate(["cat", "dog"], [answer, "dog"], extract=True)["accuracy"] == 1


@pytest.mark.parametrize(
    ("pattern", "answer", "read_as"),
    [
        (r"Answer: (\w+)", "Not a dog. Answer: cat", "cat"),
        (r"Answer: (\w+)", "It is a cat", None),
        (r"Answer: (\w+)", "Answer: cat. Answer: dog", None),
        (r"Answer: (.*)", "Answer: not cat", None),
        (r"\[(\w+)\]|<(\w+)>", "dog <cat>", "cat"),
        (r"^[^.]*", "A cat. It is no dog.", "cat"),
        (re.compile(r"answer: (\w+)", re.IGNORECASE), "dog? ANSWER: Cat", "cat"),
    ],
)
def test_patterns(pattern, answer, read_as):
    result = cw.evaluate(["cat", "dog"], [answer, "dog"], extract_pattern=pattern)
    assert readings(result) == {answer: read_as}


def test_a_bad_pattern_is_refused(command):
    said = command.refusal("report", "animals.csv", "--extract-pattern", "(cat")
    assert '--extract-pattern "(cat" is not a regular expression' in said
    with pytest.raises(cw.InputError, match="extract_pattern"):
        cw.Tally(extract_pattern="[")


TRUTH = ["cat", "cat", "cat", "dog", "dog", "dog", "dog", "cat"]
SAID = ["A cat.", "cat", "A dog.", "A dog.", "A puppy.", "I am unsure.", "Dog or fox", "A cat."]


@pytest.mark.parametrize(
    ("options", "right"),
    [
        ({}, 5 / 8),
        ({"rename_pred": {"puppy": "dog"}}, 6 / 8),
        ({"rename": {"dog": "canine"}}, 5 / 8),
        ({"classes": ["cat", "dog", "fox"]}, 4 / 8),
        ({"abstain": "fox"}, 4 / 8),
        ({"weight": [3, 1, 1, 1, 1, 1, 1, 1]}, 7 / 10),
        ({"prevalence": {"cat": 0.2, "dog": 0.8}}, 0.2 * 3 / 4 + 0.8 * 2 / 4),
    ],
)
def test_the_finding_gives_the_accuracy_of_extraction(options, right):
    assert cw.evaluate(TRUTH, SAID, extract=True, **options)["accuracy"].value == near(right)
    said = text_of(cw.evaluate(TRUTH, SAID, **options), "answers-in-text")
    assert float(re.search(r"accuracy of ([\d.]+) ", said)[1]) == near(right, 5e-4)


def test_plain_labels_get_no_finding():
    for extract in (False, True):
        found = codes(cw.evaluate(["cat", "dog"] * 2, ["cat", "dog"] * 2, extract=extract))
        assert not found.keys() & {"answers-in-text", "extracted"}
    assert "answers-in-text" not in codes(cw.evaluate(["cat", "dog"], ["cat", "fox"]))


def test_an_answer_may_name_the_abstention():
    result = cw.evaluate(TRUTH, SAID, extract=True, abstain="unsure")
    assert result["answer_rate"].value == near(7 / 8)
    assert readings(result)["I am unsure."] == "unsure"


def test_unclear_answers_are_misses_and_no_class_to_average_over():
    result = cw.evaluate(TRUTH, SAID, extract=True)
    assert result["macro_recall"].value == near((3 / 4 + 2 / 4) / 2)
    assert result["macro_precision"].value == near((3 / 3 + 2 / 3) / 2)
    assert "In 2 rows, the answer names no one class" in text_of(result, "extracted")


def test_classes_that_are_numbers(command):
    table = pl.DataFrame({"y_true": [1, 2, 2], "y_pred": ["1", "It is 2.", "1 star"]})
    table.write_csv("t.csv")
    table.write_parquet("t.parquet")
    for file in ("t.csv", "t.parquet"):
        found = command.json("report", file, "--extract")
        assert found["overall"]["accuracy"]["value"] == near(2 / 3)
    assert cw.evaluate(*table.to_dict().values(), extract=True)["accuracy"].value == near(2 / 3)


def test_a_tally_reads_with_all_the_classes_that_it_saw(workspace):
    tally = cw.Tally(extract=True)
    for truth, said in zip(TRUTH, SAID, strict=True):
        tally.update([truth], [said])
    tally.save("tally.json")
    whole = cw.evaluate(TRUTH, SAID, extract=True)
    for each in (tally, cw.load("tally.json")):
        assert each.result()["accuracy"].value == near(5 / 8)
        assert each.result().to_dict()["extracted"] == whole.to_dict()["extracted"]


def test_a_saved_report_keeps_what_was_read(workspace):
    result = cw.evaluate(TRUTH, SAID, extract=True)
    result.save("report.json")
    loaded = cw.load("report.json")
    assert loaded.to_dict() == result.to_dict()
    assert {"answer": "A cat.", "read_as": "cat", "rows": 2} in loaded.to_dict()["extracted"]
    assert "A puppy." in loaded.to_text()


def test_runs_comparisons_and_errors(command):
    better = [f"It is a {each}!" for each in TRUTH]
    columns = {"id": [*range(8)] * 2, "y_true": TRUTH * 2, "y_pred": SAID + better}
    pl.DataFrame(columns | {"prompt": ["a"] * 8 + ["b"] * 8}).write_csv("t.csv")
    runs = command.json("report", "t.csv", "--run", "prompt", "--extract")
    assert runs["overall"]["accuracy"]["value"] == near((5 / 8 + 1) / 2)
    both = ["t.csv", "--model", "prompt", "--extract"]
    (compared,) = command.json("compare", *both)["comparisons"]
    assert (compared["fixed"], compared["broken"]) == (3, 0)
    broken = command.json("errors", *both, "--only", "b,a")["errors"]
    assert [(x["predicted"], x["y_pred"]) for x in broken] == [
        ("dog", "A dog."),
        ("(unclear)", "A puppy."),
        ("(unclear)", "I am unsure."),
    ]


@pytest.mark.parametrize("extract", [True, False])
def test_each_distinct_answer_is_read_once(monkeypatch, extract):
    asked, read = [], Extractor.read
    monkeypatch.setattr(Extractor, "read", lambda self, x: asked.append(x) or read(self, x))
    cw.evaluate(np.tile(TRUTH, 500), np.tile(SAID, 500), extract=extract).to_text()
    assert sorted(asked) == sorted(set(SAID) - {"cat"})


def test_other_findings_leave_out_the_answers_that_name_a_class():
    truth, said = ["cat", "dog"] * 3, ["cat.", "A dog.", "cat", "dog", "cat", "dog"]
    found = codes(cw.evaluate(truth, said))
    assert sorted(found["answers-in-text"]) == ["A dog.", "cat."]
    assert not found.keys() & {"similar-labels", "only-predicted"}
    found = codes(cw.evaluate([*truth, "dog", "ox", "ox."], [*said, "fox", "ox", "ox."]))
    assert found["only-predicted"] == ["fox"]
    assert sorted(found["similar-labels"]) == ["ox", "ox."]
    assert "only-predicted" in codes(cw.evaluate(truth, said, average_over="seen"))
