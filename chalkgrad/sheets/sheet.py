"""A course sheet: its questions, and how answers are set among them."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from chalkgrad.document import Document, Question, Section, Text
from chalkgrad.sheets.answer import Answer


@dataclass(frozen=True)
class Part:
    id: str
    title: str
    question: Text
    parts: Sequence[Part] = ()

    def section(self, answers: Mapping[str, Answer]) -> Section:
        solution = answers[self.id].blocks if self.id in answers else []
        inner = [part.section(answers) for part in self.parts]
        return Section(self.title, [Question(self.question), *solution, *inner])


@dataclass(frozen=True)
class Sheet:
    title: str
    source: str
    parts: Sequence[Part]

    def document(self, answers: Mapping[str, Answer]) -> Document:
        """The solutions, or the questions alone if there are no answers."""
        kind = "Solutions" if answers else "Questions"
        sections = [part.section(answers) for part in self.parts]
        return Document(self.title, sections, f"{kind}. {self.source}")
