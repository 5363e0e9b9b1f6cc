"""A sheet without its careless annotators, or with an attribute for each camp."""

from dataclasses import replace
from itertools import compress

from garbench import InputError, warn
from garbench_builtin.datasets.annotators.agreement import Annotators
from garbench_builtin.datasets.annotators.pairs import Pairs
from garbench_builtin.datasets.sheets.sheet import Sheet


def regrouped(sheet: Sheet, images: int, drop_careless: bool, camps: bool) -> Sheet:
    if not (drop_careless or camps):
        return sheet
    if not sheet.annotators:
        raise InputError(
            f"{sheet.source} does not say who voted. Name that column with "
            "--set dataset.annotator=COLUMN."
        )
    groups = {}
    for attribute, votes in sheet.votes.items():
        people = Annotators(Pairs.of(sheet, votes, images), None)
        names = people.pairs.names
        if drop_careless:
            careless = set(compress(names, people.careless))
            warn(f"Left out {len(careless):,} careless of {len(names):,} voters on {attribute!r}.")
            votes = votes.of_rows([name not in careless for name in sheet.annotators])
        if not (camps and people.camps.any()):
            groups[attribute] = votes
            continue
        for camp in (1, 2):
            members = set(compress(names, people.camps == camp))
            group = f"{attribute}-camp-{camp}" if len(sheet.votes) > 1 else f"camp-{camp}"
            groups[group] = votes.of_rows([name in members for name in sheet.annotators])
    if camps and groups.keys() == sheet.votes.keys():
        raise InputError(
            f"The annotators of {sheet.source} form no camps. Leave out dataset.camps."
        )
    return replace(sheet, votes=groups)
