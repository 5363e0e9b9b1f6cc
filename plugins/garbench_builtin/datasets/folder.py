"""A user's own images and preferences."""

import math
from collections import Counter
from collections.abc import Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import torch
from pydantic import Field, field_validator
from torch import Tensor

from garbench import (
    Attribute,
    Corpus,
    Dataset,
    Defaults,
    Description,
    InputError,
    Lists,
    Preset,
    Shape,
    find_images,
    read_images,
    warn,
)
from garbench_builtin.datasets.annotators.agreement import Annotators
from garbench_builtin.datasets.annotators.pairs import Pairs
from garbench_builtin.datasets.annotators.regrouping import regrouped
from garbench_builtin.datasets.annotators.weaknesses import warn_of_weaknesses
from garbench_builtin.datasets.sheets.bradley_terry import strengths
from garbench_builtin.datasets.sheets.names import Names
from garbench_builtin.datasets.sheets.options import SheetOptions
from garbench_builtin.datasets.sheets.sheet import Sheet, read_sheet
from garbench_builtin.datasets.sheets.votes import Votes
from garbench_builtin.rankers import probe

SHOWN = 10
FEW_PAIRS = 400
REPORTED = {
    "rejected": "left out",
    "control_tasks": "left out",
    "ties": "for the rankers alone",
    "self_comparisons": "left out",
    "unanswered": "left out",
    "repeats": "kept",
    "contradictions": "kept",
}


class Folder(Dataset):
    """Your own images and preferences: --dataset FOLDER --comparisons FILE."""

    name = "folder"
    version = 1

    class Options(SheetOptions):
        size: int = Field(32, ge=16, le=256)
        """The side, in pixels, of the white square that each image is fitted into."""
        width: int | None = Field(None, ge=16, le=256)
        """For an oblong model of your own. `size` is then the height."""
        channels: int = 3
        """3 for colour, 1 for grey."""
        drop_careless: bool = False
        """Leave out the annotators whom `data check` calls careless."""
        camps: bool = False
        """Make an attribute of each camp of annotators: camp-1 and camp-2."""
        train_on_ties: bool = True
        """The rankers learn a tie as half a win each way."""

        @field_validator("channels")
        @classmethod
        def _grey_or_colour(cls, channels: int) -> int:
            if channels not in (1, 3):
                raise ValueError("must be 1 or 3")
            return channels

    options: Options

    def attributes(self) -> Sequence[str]:
        return list(self._sheet.votes)

    def defaults(self, preset: Preset) -> Defaults:
        if self.location.comparisons is None:  # a reward takes their place
            return Defaults()
        scored = any(votes.scores for votes in self._sheet.votes.values())
        if scored:
            return Defaults(preferences="scores")
        pairs = max(
            sum(math.comb(len(each), 2) for each in votes.rankings) + len(votes.ties)
            for votes in self._sheet.votes.values()
        )
        if preset != "quick" or pairs > FEW_PAIRS or self.options.size > probe.SIZE:
            return Defaults()
        # So few overfit a whole ResNet, and a narrow proxy does as well as a wide one.
        return Defaults(judge=probe.Probe.name, options={"cnn": {"width": 8}})

    def load(self) -> Corpus:
        if self.location.comparisons is None:
            return Corpus(images=self._images, attributes={})
        return self._corpus

    def describe(self, attribute: str | None = None) -> Description:
        if self.location.comparisons is None:
            missing = ["a sheet of preferences, given as --comparisons FILE"]
            return Description(facts={"images": len(self._images)}, missing=missing)
        sheet = self._sheet
        attribute = attribute or self.attributes()[0]
        votes = sheet.votes.get(attribute.removeprefix("not-"))
        if votes is None:
            known = ", ".join(map(repr, sheet.votes))
            raise InputError(f"{sheet.source} has no attribute {attribute!r}. It has {known}.")
        count = len(self._paths)
        warn_of_weaknesses(sheet, attribute.removeprefix("not-"), count)
        values = (
            votes.mean_scores(count)
            if votes.scores
            else strengths(*votes.pairs(), count, votes.ties)
        )
        values = -values if attribute.startswith("not-") else values
        order = np.argsort(-values, kind="stable")[: np.count_nonzero(~np.isnan(values))].tolist()
        top, bottom = order[:SHOWN], order[::-1][:SHOWN]
        facts: dict[str, Any] = {
            "images": count,
            "images_without_preferences": count - len(order),
            "shape": sheet.shape,
            "columns": sheet.columns,
            "ignored_columns": sheet.ignored_columns,
            "attributes": list(sheet.votes),
            "attribute": attribute,
            **votes.counts,
            "top": [self._names[image] for image in top],
            "bottom": [self._names[image] for image in bottom],
            "tool": sheet.tool or None,
            **sheet.left_out,
        }
        if sheet.annotators and (pairs := Pairs.of(sheet, votes, count)).names:
            facts |= (people := Annotators(pairs, sheet.shown_first).facts())
            if people["camps"]:
                warn(
                    "The annotators fall into two camps, of {} and {}, with different tastes. Add "
                    "--set dataset.camps=true to keep them apart.".format(*people["camps"])
                )
        gallery = {"most preferred": self._images[top], "least preferred": self._images[bottom]}
        return Description(facts=facts, gallery=gallery)

    @cached_property
    def _corpus(self) -> Corpus:
        sheet = self._sheet
        attributes = {name: self._attribute(votes) for name, votes in sheet.votes.items()}
        counts: Counter[str] = Counter()
        for name, votes in sheet.votes.items():
            counts.update(votes.counts)
            warn_of_weaknesses(sheet, name, len(self._paths))
        corpus = Corpus(images=self._images, attributes=attributes, facts=dict(counts))
        _report(sheet, Counter({**counts, **sheet.left_out}))
        return corpus

    def _attribute(self, votes: Votes) -> Attribute:
        if votes.scores:
            return Attribute(scores=torch.from_numpy(votes.mean_scores(len(self._paths))).float())
        ties = torch.tensor(votes.ties) if votes.ties and self.options.train_on_ties else None
        return Attribute(comparisons=Lists(torch.from_numpy(votes.lists)), ties=ties)

    @cached_property
    def _paths(self) -> list[Path]:
        return find_images(self.location.folder)

    @cached_property
    def _names(self) -> list[str]:
        depth = len(self.location.folder.parts)
        return ["/".join(path.parts[depth:]) for path in self._paths]

    @cached_property
    def _images(self) -> Tensor:
        options = self.options
        shape = Shape(options.channels, options.size, options.width or options.size)
        return read_images(self._paths, shape, cache=self.location.cache)

    @cached_property
    def _sheet(self) -> Sheet:
        folder, file = self.location.folder, self.location.comparisons
        if file is None:
            raise InputError("A folder of images needs its preferences: add --comparisons FILE.")
        sheet = read_sheet(file, Names(self._names, folder.resolve().name), self.options)
        return regrouped(sheet, len(self._names), self.options.drop_careless, self.options.camps)


def _report(sheet: Sheet, counts: Mapping[str, int]) -> None:
    notes = [
        f"{what.replace('_', '-')}: {counts[what]:,} ({fate})"
        for what, fate in REPORTED.items()
        if counts[what]
    ]
    if sheet.ignored_columns and not sheet.tool:
        notes.append(f"ignored columns: {', '.join(map(repr, sheet.ignored_columns))}")
    if notes:
        warn(f"In {sheet.source}, {', '.join(notes)}.")
