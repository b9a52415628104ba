"""A finding for the reader of a page or a picture, who has no option to pass.

Only findings that a sound evaluation can have lose their advice. A doubt about how the input was
read keeps its remedy, since that page is for its maker to mend. This goes by the words, which are
all that a saved result holds.
"""

import re

# As a flag or as a keyword, with its value where it has one.
_OPTION = r'(?:--[a-z-]+(?: \w+)?|\w+=(?:"\w+"|True)?)'
_REWORDED = {
    r" To pair them by id, pass .*": "",
    r" To (judge a recipe|rank recipes), train .*": "",
    r" Tune on more rows, or pass .*": "",
    r" To judge its answers, say where .*": "",
    r": tune does it with .*": ".",
    rf" {_OPTION} (runs it beside them|names another class|keeps them apart|moves that)\.$": "",
    rf" {_OPTION} gives other clusters\.": "",
    rf"{_OPTION} (replaces the predictions that)": r"The threshold \1",
    rf"(but not classes to average;) {_OPTION}": r"\1 averaging over them too",
    rf"(and classes to average;) {_OPTION}": r"\1 leaving them out",
    rf"If they are logits, pass {_OPTION} \((macro AUC \S+)\)": r"Read as logits, they give \1",
    rf"Tuning with {_OPTION} (fits one)": r"Tuning \1",
    r"(?:classwise|The method) tune (can change)": r"Tuning \1",
}


def without_advice(text: str) -> str:
    for advice, plain in _REWORDED.items():
        text = re.sub(advice, plain, text)
    return text
