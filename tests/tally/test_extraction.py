"""Answers inside sentences: read as the one class that they name, and else a miss."""

import re
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from support import codes, near, text_of

import classwise as cw
from classwise._engines import first_pass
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


# Made-up answers whose reasons name other classes too.
STATED = {
    "A|B|C|D|E|I": {
        "A": [
            "Answer: A (closest match)",
            "B fails. The answer is A given that mass is conserved.",
            "A (closest match)",
            "**A**\n\nB) is wrong, since it ignores drag.",
            "Not C. Answer: A Paris",
            "B is tempting. Answer: A. None of the others",
        ],
        "B": [
            "A) 3\n\nThe correct answer is B) 4.",
            "The answer is B. Option C confuses mass with weight.",
            "At first the answer is A. Wait, no. Final answer: B",
            "(A) is too low and (C) too high. So the answer is (B).",
            "C is close.\n\n**Answer**: B",
            "C is close.\n\n### Final Answer\n\n**B. 42**",
            "C is close, but the answer is:\n\nb",
            r"C is close. $\boxed{\textbf{(B)}\ 42}$",
            r"C is close. The final answer is $\boxed{B}$.",
            r"C is close. Answer: \( \text{B} \)",
            r"C is close. The answer is (B), which is \boxed{42}",
            '{"answer": "B", "why": "One might say that the answer is C."}',
            "<reason>C is close</reason><answer>B</answer>",
            "The answer is B. If the answer is C, mass is lost.",
            "The answer is B. The answer is not C.",
            "The answer is B. This answer is based on ruling out C.",
            "Answer: B\nA common wrong answer: C",
            "C is close. Answer: I think B",
            "C is close. The correct option is **B**.",
            "C is close, but the answer to this question is most likely option B",
            "C is close, but I would choose B.",
            "C is close. Therefore, B is the correct answer.",
            "B. Option C confuses mass with weight.",
            "Option B: friction. C ignores it.",
            "Vitamin C prevents scurvy, so B.",
            "ANSWER: [B]",
            "C不对。答案是B。",
            "The answer is B, and C is wrong.",
            "I cannot tell from C alone. Answer: B",
        ],
        "I": ["C is close. Answer: I", "C is close. The answer is (I)."],
        None: [
            "Hepatitis D needs more history before choosing.",
            "Using E = mc^2 we first convert the mass to",
            "E = mc^2",
            "E. coli grows quickly",
            "Vitamin C is found in oranges.",
            "The answer is A or B.",
            "So the answer is (A) and (B).",
            "Answer: A, E",
            "It could be B. So the answer is (F).",
            "The answer is B. No, final answer: none of the above",
            "The answer is B. On reflection, the answer is not B.",
            "I don't think the answer is B",
            "Answer: A definite value cannot be given.",
            "The answer is a mammal.",
            "Answer: I do not know",
            "A) 3\nB) 4\nC) 5",
            "(A) 3 (B) 4 (C) 5",
            "Answer choices: A, B, C",
        ],
    },
    "positive|negative|neutral": {
        "negative": [
            "It starts positive but sours. Answer: negative",
            "Negative. It starts positive, though.",
            "Negative, although it starts positive.",
            "**Negative** - the positive words are sarcastic",
            "It starts positive.\n\n**Sentiment:** Negative",
            "Label: negative\nReason: the first sentence's sentiment is positive.",
            "It starts positive, but the overall sentiment is negative.",
            "It starts positive, but I would classify this review as negative.",
            '```json\n{"reason": "starts positive", "sentiment": "negative"}\n```',
            "{'tone': 'negative', 'reason': 'hardly positive'}",
            "It starts positive. Answer: The review is clearly negative.",
            "The staff did not help, which makes it negative.",
            "I can't tell for sure, but it seems negative.",
        ],
        None: [
            "I can't help with that. Please keep a positive attitude.",
            "I am unable to classify this. Try to be more positive!",
            "As an AI, I cannot provide opinions. I stay neutral.",
            "Positive: 0.6\nNegative: 0.4",
            "Positive: 0.6, negative: 0.4",
            "Positive, negative or neutral",
            "Some of it is positive. Answer: mixed",
            "The sentiment is positive at first and negative later.",
        ],
    },
    "yes|no": {
        "no": ["Some say yes. So the answer is no.", "No. Some say yes.", "Answer: No it is not"],
        "yes": ["Yes, although some would say no.", "No, wait. The answer is yes"],
        None: ["Answer: no idea", "The answer is yes and no.", "Answer yes or no."],
    },
    "True|False": {"False": ["not True = False. So the answer is False.", '{"answer": false}']},
    "0|1|2|3|4|5": {
        "0": ["2 - 2 is nothing. Answer: 0", '{"label": 0, "rank": 1}', "0\n\nIt is not 1."],
        "4": ["1. Add 2 and 2.\n2. The answer is 4.", "Rating: 4/5", r"2 + 2 = \boxed{4}"],
        None: ["2 + 40. The answer is 42.", "Answer: 1/2", "Answer: 3-4", "Type 2 diabetes"],
    },
    "card_lost|card_arrival|top up failed|Sci/Tech": {
        "card_lost": ["It is not about card arrival.\nIntent: card lost", "Answer: `card_lost`"],
        "top up failed": ["Card lost? No. The answer is 'Top-up failed', as it bounced."],
        "Sci/Tech": ["Sci/Tech: nothing about card arrival", "Category: sci/tech"],
    },
}
CASES = [*ANSWERS.items(), *STATED.items()]


@pytest.mark.parametrize(("classes", "cases"), CASES, ids=range(len(CASES)))
def test_realistic_answers(classes, cases):
    names = classes.split("|")
    expected = {answer: name for name, answers in cases.items() for answer in answers}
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


@pytest.mark.parametrize("unit", [" ", "_", "1.", "<a", "*", "{'a':", "answer is ", "cat_", "not "])
def test_a_very_long_answer_of_any_kind_is_read(unit):
    """A pattern that backtracks would take hours."""
    extractor = Extractor((x, x) for x in ("cat", "A", "no"))
    assert extractor.read(f"dog, no{unit * 20_000} x cat? Yes or no?") is None
    assert extractor.read(f"no{unit * 20_000}.\nAnswer: cat") == "cat"


def test_a_lone_name_is_found_in_a_long_answer():
    extractor, filler = Extractor((x, x) for x in ("cat", "dog")), "It has four legs. " * 30
    assert extractor.read(f"{filler}It looks like a CAT to me. {filler}") == "cat"
    assert extractor.read(f"{filler}It is not a cat. {filler}") is None
    assert extractor.read(f"{filler}It may be a cat. {filler}Or a dog.") is None


def reasoned(rows):
    """Every fourth answer is wrong, and every tenth gives no class."""
    truth = ["cat", "dog"] * (rows // 2)
    stated = ["fox" if i % 10 == 1 else "dog" if i % 4 == 0 else x for i, x in enumerate(truth)]
    said = [f"Is pet {i} a cat or a dog? Answer: {x}" for i, x in enumerate(stated)]
    return pl.DataFrame({"id": range(rows), "y_true": truth, "y_pred": said})


def test_any_number_of_answers_may_differ(workspace, monkeypatch):
    for module in ("_inputs.coding", "_tally.counts.raw"):
        monkeypatch.setattr(f"classwise.{module}.MOST_LABELS", 100)
    table = reasoned(200)
    tally = cw.Tally(extract=True)
    tally.update(table["y_true"], table["y_pred"])
    tally.save("tally.json")
    for result in (cw.evaluate_table(table, extract=True), cw.load("tally.json").result()):
        assert result["accuracy"].value == near(1 - 1 / 4 - 1 / 10)
    with pytest.raises(cw.InputError, match=r"100 distinct labels.*extract=True"):
        cw.evaluate_table(table)


@pytest.mark.parametrize("held_rows", [10, 10_000])
@pytest.mark.parametrize(
    "options", [{}, {"abstain": "fox"}, {"rename_pred": {"fox": "dog"}}, {"ignore": ["cat"]}]
)
def test_answers_too_many_to_hold_give_the_same_result(workspace, monkeypatch, options, held_rows):
    reasoned(2_000).write_csv("t.csv")
    held = cw.evaluate_table("t.csv", extract=True, **options)
    monkeypatch.setattr(first_pass, "MOST_HELD_TEXT", 1_000)
    monkeypatch.setattr(first_pass, "MOST_HELD_ROWS", held_rows)
    streamed = cw.evaluate_table("t.csv", extract=True, **options)
    for key in ("overall", "confusion", "per_class"):
        assert streamed.to_dict()[key] == held.to_dict()[key]
    assert sum(x["rows"] for x in streamed.to_dict()["extracted"]) == held.to_dict()["rows"]
    assert streamed.errors().equals(held.errors())


def test_a_report_keeps_few_answers_and_only_their_ends():
    table = reasoned(3_000).with_columns(y_pred="Hmm. " * 500 + pl.col("y_pred"))
    result = cw.evaluate_table(table, extract=True)
    listed = result.to_dict()["extracted"]
    assert sum(len(x["answer"]) for x in listed) < 100_000
    assert sum(x["rows"] for x in listed if x["read_as"] is None) == 300
    assert sum(x["rows"] for x in listed) == 3_000
    assert "Answer: dog" in result.to_text()


@pytest.mark.parametrize("extract", [True, False])
def test_the_advice_when_nothing_can_be_read(extract):
    said = [f"Pet {i} may be a cat, and it may be a dog." for i in range(8)]
    text = " ".join(x.text for x in cw.evaluate(TRUTH, said, extract=extract).findings)
    assert "extract_pattern" in text
    assert "rename_pred" not in text


@pytest.mark.parametrize(
    ("options", "is_idle"),
    [
        ({"rename_pred": {"puppy": "dog"}}, False),
        ({"rename": {"puppy": "dog"}}, False),
        ({"abstain": "unsure"}, False),
        ({"rename_pred": {"kitten": "cat"}}, True),
        ({"abstain": "pass"}, True),
    ],
)
def test_a_name_within_an_answer_has_an_effect(options, is_idle):
    assert ("unused-option" in codes(cw.evaluate(TRUTH, SAID, extract=True, **options))) == is_idle


def test_paragraphs_in_a_csv_are_no_blank_rows(workspace):
    with Path("t.csv").open("w") as file:
        file.write('y_true,y_pred\ncat,"A dog?\n\nAnswer: cat"\n,\ndog,"A cat?\n\nAnswer: dog"\n')
    result = cw.evaluate_table("t.csv", extract=True)
    assert readings(result) == {"A dog?\n\nAnswer: cat": "cat", "A cat?\n\nAnswer: dog": "dog"}


def test_what_extraction_would_gain_is_estimated_among_many_answers():
    truth = ["cat", "dog"] * 3000
    said = [
        f"Case {row}. The answer is {x if row < 4500 else 'unknown'}."
        for row, x in enumerate(truth)
    ]
    (finding,) = (x for x in cw.evaluate(truth, said).findings if x.code == "answers-in-text")
    gain = float(finding.text.partition("accuracy of about ")[2].split()[0])
    assert gain == pytest.approx(0.75, abs=0.01)


@pytest.mark.parametrize(
    ("answer", "expected"),
    [
        ("Answer: cat. If the answer is dog, it barks.", "cat"),
        ("Answer: dog.\nI checked. The answer is cat.", "cat"),
        ('{"answer": "cat", "why": "Some say dog. The answer is dog."}', "cat"),
        ("The answer is cat. No, the answer is not cat.", None),
    ],
)
def test_the_last_sentence_is_read_in_its_context(answer, expected):
    assert Extractor([("cat", "cat"), ("dog", "dog")]).read(answer) == expected
