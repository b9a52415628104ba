"""Find the label, as the rows have it, that a name from an option or a column stands for."""

from collections import defaultdict
from collections.abc import Collection, Iterable

from classwise._inputs.labels import Label, by_text, clean_text, look_up
from classwise._inputs.options import Options
from classwise._inputs.screening import respelling

_FLAGS = {"true": "1", "false": "0"}


class Names:
    def __init__(
        self,
        actual: Collection[Label],
        predicted: Collection[Label],
        options: Options,
        *,
        textual: bool,
    ) -> None:
        self.actual = actual
        # Spellings that were read as an actual label in another letter case, or True as 1.
        self.merged: dict[str, str] = {}
        self._textual = textual
        self._seen = {str(each): each for each in (*predicted, *actual)}
        self._declared = by_text((each, each) for each in options.classes)
        self._rename = respelling(options, textual=textual)
        self._rename_pred = respelling(options, textual=textual, predicted=True)
        self._new_names = {self.known(each) for each in options.rename.values()}
        self._by_case = defaultdict(list)
        for each in actual if textual and not options.exact_labels else ():
            self._by_case[str(each).casefold()].append(each)
        for words, others in ((_FLAGS, _FLAGS.values()), (_FLAGS.values(), _FLAGS)):
            if self._by_case and self._by_case.keys() <= set(words):
                self._by_case |= {b: self._by_case[a] for a, b in zip(words, others, strict=True)}
                break
        self.ignored = {self.known(each) for each in options.ignore}
        self.positive = None
        if options.positive is not None:
            # Its spelling is the user's own, so it is not listed among those merged.
            self.positive, self.merged = self.merged_case(self.current(options.positive)), {}

    def known(self, name: Label) -> Label:
        cleaned = clean_text(str(name))
        for spelling in (name, cleaned):
            for table in (self._seen, {} if self._textual else self._declared):
                if (found := look_up(table, spelling)) is not None:
                    return found
        return cleaned if self._textual else name

    def merged_case(self, name: Label) -> Label:
        twins = self._by_case.get(str(name).casefold(), ()) if self._by_case else ()
        if len(twins) != 1 or name in self.actual or name in self._declared:
            return name
        self.merged[str(name)] = str(twins[0])
        return twins[0]

    def renamed(self, name: Label, *, predicted: bool = False) -> Label:
        """Apply `rename` to a name, and `rename_pred` first if it is `predicted`."""
        new = (self._rename_pred if predicted else self._rename)(name)
        return self.known(name if new is None else new)

    def current(self, name: Label) -> Label:
        """The label of a declared class, which may be given by its new name or by its old one."""
        return self.known(name) if self.known(name) in self._new_names else self.renamed(name)


def distinct(labels: Iterable[Label | None]) -> dict[Label, None]:
    return {each: None for each in labels if each is not None}
