"""Whose images these are, and from which examination. Text is empty where the file says nothing."""

import datetime
from dataclasses import dataclass


@dataclass(frozen=True)
class Patient:
    """`name` is as DICOM writes it, `Family^Given`. `sex` is "F", "M" or "O". `age` is in whole years."""

    id: str = ""
    name: str = ""
    birth_date: datetime.date | None = None
    sex: str = ""
    age: int | None = None

    @property
    def display_name(self) -> str:
        """The name for people to read: "Family, Given Middle", then any spelling in another script."""
        spellings = []
        for spelling in self.name.split("="):
            family, *others = (part.strip() for part in spelling.split("^"))
            spellings.append(", ".join(filter(None, [family, " ".join(filter(None, others))])))
        return " / ".join(filter(None, spellings))


@dataclass(frozen=True)
class Study:
    """One examination."""

    uid: str = ""
    date: datetime.date | None = None
    description: str = ""
    accession_number: str = ""
