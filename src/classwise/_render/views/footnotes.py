"""Marks on figures that need a word of explanation, and the words."""

from classwise._common.words import listed, shorten

_MOST = 6


class Footnotes:
    def __init__(self) -> None:
        # For each note, the metrics and the classes that it concerns.
        self._notes: dict[str, tuple[dict[str, None], dict[str, None]]] = {}

    def marked(self, text: str, note: str | None, metric: str, label: str = "") -> str:
        if not note:
            return text
        metrics, labels = self._notes.setdefault(note, ({}, {}))
        metrics[metric] = None
        if label:
            labels[shorten(label, 30)] = None
        return text + "*"

    def lines(self) -> list[str]:
        lines = [
            f"* {listed(list(metrics))}{' of ' + listed(list(labels), 3) if labels else ''}: {note}"
            for note, (metrics, labels) in self._notes.items()
        ]
        return lines if len(lines) <= _MOST else [*lines[:_MOST], "* The JSON has the other notes."]
