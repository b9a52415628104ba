"""Every finding that classwise can report, declared once with its category.

The manual's reference of findings is written from this catalogue.
"""

from dataclasses import dataclass
from typing import Literal

# reading   The input may be something else than it was taken for. A warning stops any decision.
# input     What was inferred about the input, or done to it. It goes wherever the figures go.
# interval  Why the intervals may not hold.
# result    What the figures say or hide: of a model, a comparison, a ranking or a tuning.
Category = Literal["reading", "input", "interval", "result"]


@dataclass(frozen=True)
class Explanation:
    category: Category
    detected: str
    matters: str
    remedy: str


_READING = {
    "labels-mismatched": (
        "Another matching of the answers or score columns to the classes gains far more accuracy "
        "than chance allows.",
        "A good model would be scored as a bad one.",
        "Paste the `--rename-pred` or `--score-classes` that the finding prints.",
    ),
    "guessed-order": (
        "Unnamed score columns fit better in the order of the labels as text than as numbers.",
        "Scores would count for the wrong classes.",
        "Give the order with `--score-classes`.",
    ),
    "scores-disagree": (
        "Most predictions, overall or of one class, are not the class with the highest score. "
        "Where a threshold or a rule could have made them so, the category is `input`.",
        "The score columns may be out of order.",
        "Name their classes with `--score-classes`.",
    ),
    "misread-scores": (
        "The scores look like another kind, such as probabilities that were declared as logits. "
        "Hard 0 and 1, percentages and scores that two models share are read correctly, so those "
        "have the category `input`.",
        "Log loss, Brier score, ECE and tuned rules would be wrong, or say little.",
        "Pass the model's own scores, with the right `--score-kind`.",
    ),
    "doubtful-confidence": (
        "Between two classes, over a tenth of the confidences are 0.2 or less.",
        "The column is probably one class's probability, so ECE means nothing.",
        "Pass it as `--scores`, with `--positive`.",
    ),
    "unused-labels": (
        "The answers were made from scores, and an unused column holds the classes. It is only a "
        "note for what may be a yes/no feature, or once `--truth` and `--scores` are given.",
        "The model's real answers may be ignored, or taken for the truth.",
        "Name the columns with `--pred` and `--truth`.",
    ),
    "answers-in-text": (
        "Answers are not a class, but mention one. Where reading them would add under 0.01 to the "
        "accuracy, the category is `input`.",
        "Right answers count as misses.",
        "Pass `--extract`.",
    ),
    "extracted": (
        "`--extract` read some answers, or could not. Over 5% unread is a warning, but has the "
        "category `input` up to a quarter of the rows.",
        "An answer that is not read counts as a miss.",
        "Read the list of answers, and pass `--extract-pattern` if they follow a format.",
    ),
    "no-overlap": (
        "No predicted label is among the actual ones.",
        "Every row counts as a miss.",
        "Map the labels with `--rename-pred`.",
    ),
    "similar-labels": (
        "Labels differ only in case, spacing or closing punctuation. Where the model and the truth "
        "both use each spelling, or under 1% of the rows are concerned, the category is `input`.",
        "One class may be counted as two.",
        "Join them with `--rename`.",
    ),
    "maybe-missing": (
        "A label such as `NA` or 255 counts as a class. Where it is only predicted, or the model "
        "confuses it with others as it would any class, the category is `input`.",
        "Rows without a label may move every figure.",
        "Drop them with `--ignore`, or declare the class in `--classes`.",
    ),
    "total-row": (
        "A label such as `Total` has one row, or as many as all the others together.",
        "A table's total may count as a class.",
        "Drop it with `--ignore`.",
    ),
    "joined-labels": (
        "A multi-label class looks like several labels, or no row has more than one.",
        "Sets of labels may count as single classes.",
        "Pass `--label-separator`.",
    ),
    "repeated-ids": (
        "Ids repeat, and neither `--cluster` nor `--run` is given.",
        "Each copy counts as new evidence, so the intervals are too narrow.",
        "Pass `--cluster`, `--run` or `--model`, or remove the copies.",
    ),
    "unused-runs": (
        "There are no ids, and an unused column is named `seed` or `run`. It is a warning if each "
        "of its values has the same actual labels.",
        "Each row is counted once for each run, so the intervals are too narrow.",
        "Pass `--run`.",
    ),
    "different-rows": (
        "Runs scored different rows. It is a warning if they do not look like random splits.",
        "Some rows may be missing, or the runs may be folds.",
        "Supply the missing rows, or pool the folds with `--fold`.",
    ),
    "unweighted-sample": (
        "The rows were drawn by `sample`, and are evaluated as if each had had the same chance.",
        "Rare strata count too much, so the figures are biased.",
        "Run the command that `sample` prints.",
    ),
    "weights-differ": (
        "Only one side of a comparison has weights.",
        "The weights alone might explain a change.",
        "Evaluate both sides with the same `--weight`.",
    ),
    "matrix-margin": (
        "A class of a matrix looks like a row or column of totals.",
        "Rows may be counted twice.",
        "Remove the margin from the file.",
    ),
    "matrix-transposed": (
        "The names in a matrix contradict `--rows`.",
        "Precision and recall would be swapped.",
        "Correct `--rows`.",
    ),
    "lists-as-columns": (
        "A JSON Lines file has one line, whose lists were read as columns.",
        "One row may have been read as many.",
        "If they are columns, end the file's name in `.json`.",
    ),
    "one-hot-masks": (
        "Masks are one-hot along one axis.",
        "Each 0 and 1 is counted as a label.",
        "Pass the `argmax` along that axis.",
    ),
    "order-lost": (
        "Rows are paired by position, although one file was shuffled or partitioned. Where only "
        "the order of the classes is lost, the category is `input`.",
        "Predictions may meet the wrong actual labels.",
        "Pair the rows with `--id`, or order the classes with `--classes`.",
    ),
    "costs-reversed": (
        "For every class, a wrong answer costs less than the right one.",
        "The numbers may be gains.",
        "Change their signs.",
    ),
}

_INPUT = {
    "unpriced-answers": (
        "The costs lack some of the answers.",
        "Those are charged the highest cost for their actual class.",
        "Add them to the costs.",
    ),
    "input": (
        "Something about the input was inferred.",
        "The figures rest on it.",
        "Read it once, and pass the option that it names if it is wrong.",
    ),
    "unused-option": (
        "An option changed nothing.",
        "It may be misspelt.",
        "Correct it, or leave it out.",
    ),
    "unused-folds": (
        "An unused column is named like a fold.",
        "The folds' models share training rows, so the intervals should be wider.",
        "Pass `--fold`.",
    ),
    "groups-in-training": (
        "A splitter put rows of one group on both sides of a split.",
        "The figures may be too good for new groups.",
        "Use a splitter such as `StratifiedGroupKFold`.",
    ),
    "single-score": (
        "A lone score column was given to one of two classes.",
        "It may belong to the other.",
        "Name its class with `--positive`.",
    ),
    "unscored-classes": (
        "A class has rows but no score column.",
        "The averages of AUC and average precision leave it out.",
        "Add its column to `--scores`, if there is one.",
    ),
    "merged-labels": (
        "Labels that differ only in letter case were joined.",
        "They may be two classes.",
        "Pass `--exact-labels` to keep them apart.",
    ),
    "default-threshold": (
        "Multi-label scores were cut at a probability of 0.5.",
        "The model may ship with other thresholds.",
        "Pass `--threshold`, or find thresholds with `tune`.",
    ),
    "rows-left-out": (
        "Rows were ignored, empty, of zero weight, or on one side alone.",
        "The figures cover only the other rows.",
        "Check that the number is what you expect.",
    ),
    "missing-answers": (
        "Rows have no prediction or no scores.",
        "They count as misses.",
        "Find out why the model gave none.",
    ),
    "restated": (
        "`--prevalence` was given.",
        "Figures and counts are for those shares, not for the rows as they came.",
        "Quote the shares with the figures.",
    ),
    "stratified": (
        "The labelled rows were drawn within strata.",
        "Figures and counts are estimates for the whole population.",
        "Check that the rows were drawn at random.",
    ),
    "columns-skipped": (
        "A column has too many values to be searched for slices.",
        "A weak slice in it would be missed.",
        "Group its values, and search again.",
    ),
}

_INTERVAL = {
    "few-clusters": (
        "The clusters count as fewer than 30 equal ones.",
        "A kind of cluster may be missing by chance.",
        "Collect more clusters.",
    ),
    "heavy-rows": (
        "The weights are so unequal that the rows count as fewer than 30 equal ones.",
        "A few rows decide the figures.",
        "Collect more of the heavy rows.",
    ),
}

_RESULT = {
    "no-better-than-majority": (
        "Always answering the largest class is as accurate, or not clearly less so.",
        "The accuracy shows no skill.",
        "Read each class's recall and precision.",
    ),
    "no-better-than-empty": (
        "Always answering no label has as high a subset accuracy.",
        "That figure shows no skill.",
        "Read each class's F1.",
    ),
    "imbalance": (
        "One class has 75% of the rows, or is three times the smallest while accuracy exceeds "
        "balanced accuracy by 0.05.",
        "Accuracy follows the large classes.",
        "Read the macro averages.",
    ),
    "never-predicted": (
        "A class that has rows is never the answer.",
        "None of its rows is found, however high the accuracy.",
        "Try `tune`, or train again.",
    ),
    "try-tuning": (
        "The scores rank a class well, but its answers are poor.",
        "Another decision rule would find more of it.",
        "Run `tune`.",
    ),
    "one-answer": (
        "Every prediction is the same.",
        "That class's recall shows no skill.",
        "Check that the right column was read.",
    ),
    "one-class": (
        "Every actual label is the same.",
        "Nothing shows whether the model can tell classes apart.",
        "Add rows of the other classes.",
    ),
    "only-predicted": (
        "Some predicted labels are never the actual label.",
        "They are misses, but are not averaged as classes.",
        "Map them with `--rename-pred`, or average over them with `--average-over seen`.",
    ),
    "raw-scores": (
        "The scores are not probabilities.",
        "They get no log loss, Brier score or ECE.",
        "Pass `--score-kind logit` if they are logits.",
    ),
    "unnormalised-scores": (
        "Scores that were declared as probabilities do not sum to 1.",
        "They are used as they are.",
        "Normalise them, if they should sum to 1.",
    ),
    "miscalibrated-rate": (
        "Between two classes, the mean probability is clearly off the actual rate.",
        "The scores cannot be read as probabilities. Class weights and resampling do this.",
        "Run `tune --calibrate bias`.",
    ),
    "miscalibrated-class": (
        "Among three or more classes, a class's mean probability is clearly off its actual rate, "
        "after correction for the number of classes, and underconfidence does not explain it.",
        "Its scores cannot be read as probabilities. Class weights or a new class mix do this.",
        "Run `tune --calibrate bias`.",
    ),
    "overconfident": (
        "Mean confidence is clearly over 0.03 above the accuracy.",
        "The scores cannot be read as probabilities.",
        "Run `tune --calibrate`.",
    ),
    "underconfident": (
        "Mean confidence is clearly over 0.03 below the accuracy.",
        "The scores cannot be read as probabilities.",
        "Run `tune --calibrate`.",
    ),
    "few-rows": (
        "A predicted class's recall is uncertain by over 0.2, or by 0.1 on fewer than 30 rows; or "
        "a tuned target may be missed by over 0.05.",
        "Another test set could give a very different figure.",
        "Label about as many rows as the finding says.",
    ),
    "group-differs": (
        "A group's figure differs from the other rows' by more than chance.",
        "The overall figure does not hold for that group.",
        "Read its rows with `errors --where`.",
    ),
    "least-answered": (
        "The model abstains, most of all on some classes.",
        "Answered accuracy hides the classes that go unanswered.",
        "Read each class's answer rate.",
    ),
    "label-count": (
        "A multi-label model gives over 15% too many labels, or too few.",
        "That lowers precision, or recall.",
        "Find thresholds with `tune`.",
    ),
    "class-worse": (
        "A class's recall fell by more than chance, after correction for the number of classes.",
        "The averages can hide it.",
        "Read the broken rows with `errors --baseline`.",
    ),
    "group-worse": (
        "A group's figure fell by more than chance, after correction for the number of groups.",
        "The overall figure can hide it.",
        "Read the broken rows with `errors --baseline --where`.",
    ),
    "paired-by-position": (
        "The two sides share no ids.",
        "Rows in another order would be paired wrongly.",
        "Pass `--id`.",
    ),
    "only-counts": (
        "One side is a saved report, a matrix or a tally.",
        "An unpaired comparison misses small changes.",
        "Give the predictions, if they are of the same rows.",
    ),
    "class-mix-changed": (
        "The two sides' rows differ in their shares of the classes.",
        "That alone moves accuracy and precision.",
        "Read the figures at the baseline's class mix.",
    ),
    "groups-differ": (
        "Two models put the same row in different groups.",
        "A fall could hide in either grouping, so both are compared. Requirements are tested in "
        "the candidate's groups.",
        "Check that `--by` names the same thing in both files.",
    ),
    "more-wrong-answers": (
        "The candidate leaves fewer rows unanswered, and its share of wrong answers grew beyond "
        "chance and any tolerance.",
        "Accuracy counts an abstention as a miss, so it hides the new mistakes.",
        "Restore the rule that abstains, or state your own limits with `--max-drop`.",
    ),
    "new-classes": (
        "With the rows of classes that the baseline never had, accuracy fell beyond chance and any "
        "tolerance.",
        "The figures at the baseline's class mix leave those rows out.",
        "Train on the new classes, or drop their rows with `--ignore`.",
    ),
    "groups-unmatched": (
        "Only one side has a group.",
        "No change is tested there.",
        "Give both the same `--by`, and any `--bins` as edges.",
    ),
    "one-run": (
        "One model is better or worse on the same rows, and each was trained once.",
        "A different seed might explain the change.",
        "Train a few times, and pass `--run`.",
    ),
    "few-runs": (
        "A recipe has under three runs.",
        "They say little of how much seeds differ.",
        "Train five runs.",
    ),
    "classes-swing": (
        "Some classes vary more between runs than the others.",
        "One more run may do much worse on them.",
        "Read their `sd`.",
    ),
    "gate-would-fail": (
        "`--max-drop` replaced a default gate that would not have passed.",
        "A regression may go through.",
        "Pass `--gate` to run both.",
    ),
    "undefined-figure": (
        "A ranked model has no value of the metric.",
        "It is ranked last, and not tested.",
        "Rank by another `--metric`.",
    ),
    "guarantee-needs-rows": (
        "Too few rows back a guaranteed target.",
        "The target is out of reach.",
        "Label about as many rows as the finding says.",
    ),
    "zero-probability": (
        "A class has a probability of exactly 0 in some of its own rows.",
        "No class weight can make those rows right.",
        "Save the scores with more digits.",
    ),
    "tuned-on-sample": (
        "There were too many rows to hold.",
        "The rule comes from a sample, though its figures count every row.",
        "Nothing needs doing.",
    ),
    "estimate-missed": (
        "In a period with labels, the measured accuracy lies clearly outside the estimated range.",
        "Something has changed that the scores cannot show, so other estimates may be wrong too.",
        "Label a sample of the recent periods.",
    ),
    "estimate-only": (
        "Some periods have estimated figures and no labels.",
        "A new class or a changed meaning can hide from an estimate.",
        "Label a sample now and then, and give it as `--truth-file`.",
    ),
    "shares-only": (
        "Some periods have no labels, and nothing to estimate their figures from.",
        "They can raise no alarm, however the model does.",
        "Log the scores or the confidence, and give the baseline's rows with theirs.",
    ),
    "long-unlabelled": (
        "The last four periods or more have no label.",
        "A fall that the scores cannot show would have gone unseen.",
        "Run the `sample` command that is printed, and give its labels as `--truth-file`.",
    ),
    "no-better-than-constant": (
        "The model is not clearly cheaper than giving every row the best single answer.",
        "Under these costs the model may save nothing.",
        "Find the cheapest rule with `tune --costs`.",
    ),
}

_BY_CATEGORY: dict[Category, dict[str, tuple[str, str, str]]] = {
    "reading": _READING,
    "input": _INPUT,
    "interval": _INTERVAL,
    "result": _RESULT,
}
FINDINGS = {
    code: Explanation(category, *words)
    for category, declared in _BY_CATEGORY.items()
    for code, words in declared.items()
}


def category_of(code: str) -> Category:
    """A finding's category. A saved document may hold a code that is no longer declared."""
    return FINDINGS[code].category if code in FINDINGS else "result"
