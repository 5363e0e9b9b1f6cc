"""Reads `--prompts` and `--test-prompts`, and keeps those that measure from those that train."""

import io
import json
import unicodedata
from collections.abc import Sequence
from pathlib import Path

import chardet

from garbench.core.digest import digest
from garbench.core.errors import InputError, unknown, warn
from garbench.interfaces.prompts import Prompt, Prompts
from garbench.planning.rewards import names_reward
from garbench.planning.spec import Spec

ENCODINGS = ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252")
FORMS = 'Write one prompt a line, or JSON Lines such as {"prompt": "a cat"}.'
TEST, VALIDATION = 0.2, 0.1  # the shares that are held out


def prompts_of(spec: Spec, taken: tuple[Sequence[str], int] | None) -> Prompts | None:
    """Given the base's `known_prompts`."""
    if taken is None:
        if spec.prompts or spec.test_prompts:
            raise InputError("Prompts need a --base that takes them, such as Stable Diffusion.")
        return None
    known, most = taken
    if spec.dataset or not spec.reward or (spec.judge and not names_reward(spec.judge)):
        raise InputError(
            f"{spec.base} takes prompts. Give it a --reward, no --dataset, and as --judge a reward."
        )
    if not spec.prompts:
        if spec.test_prompts or not known:
            raise InputError(f"{spec.base} needs a prompt. Add --prompts FILE. {FORMS}")
        return Prompts(*[_shuffled([Prompt(text, {}) for text in known])[:most]] * 3)
    own = read_prompts(spec.prompts, known)
    if spec.test_prompts:
        test = read_prompts(spec.test_prompts, known)
        if shared := len(own) - len(_without(own, test)):
            warn(f"{shared:,} of {spec.prompts.name}'s prompts are test prompts, so none trains.")
    else:
        test = own[: min(max(1, round(TEST * len(own))), most // 4)]
    rest = _without(own, test)
    validation = rest[: min(max(1, round(VALIDATION * len(rest))), most // 4)]
    if not (train := _without(rest, validation)):
        raise InputError(
            f"{spec.prompts} has too few prompts: it takes one to train on, one to tune on, and "
            "another to measure on."
        )
    if len(train) > most:
        warn(f"Methods get {most:,} of {len(train):,} prompts. Raise base.most_prompts for more.")
    return Prompts(train[:most], validation, test[: most // 4])


def read_prompts(path: Path, known: Sequence[str] = ()) -> list[Prompt]:
    """Each once, and in an order that does not depend on the file's."""
    try:
        data = path.expanduser().read_bytes() or b"\n"
        text = _decoded(data, ENCODINGS)
        # Any bytes pass for Windows-1252, so it must also be the likeliest reading of all.
        if not text.isascii() and text != _decoded(data, None):
            raise UnicodeError
    except (OSError, UnicodeError) as error:
        cause = getattr(error, "strerror", "it is not text in UTF-8. Save it as that")
        raise InputError(f"Cannot read the prompts in {path}: {cause}.") from None
    if "\0" in text or path.suffix.lower() in (".csv", ".tsv", ".rtf"):
        raise InputError(f"{path} is not a plain list of prompts. {FORMS}")
    lines = [line.strip().strip("\ufeff\x1a") for line in text.split("\n")]
    as_json = path.suffix.lower() in (".jsonl", ".json") or any(s[:2] == '{"' for s in lines)
    prompts = []
    for number, line in ((number, line) for number, line in enumerate(lines, 1) if line):
        try:
            record = json.loads(line) if as_json else {"prompt": line}
            said = " ".join(unicodedata.normalize("NFC", record["prompt"]).split())
        except (ValueError, LookupError, TypeError):
            raise InputError(f"Line {number} of {path} is no JSON with a prompt. {FORMS}") from None
        if known and said not in known:
            raise InputError(f"Line {number} of {path}: {unknown('class', said, known)}")
        prompts.append(Prompt(said, record | {"prompt": said} if as_json else {}))
    if not prompts:
        raise InputError(f"{path} holds no prompt. {FORMS}")
    return _shuffled(prompts)


def _decoded(data: bytes, among: Sequence[str] | None) -> str:
    found = chardet.detect(data, max_bytes=len(data), include_encodings=among)
    return io.TextIOWrapper(io.BytesIO(data), found["encoding"] or "utf-8").read()


def _shuffled(prompts: list[Prompt]) -> list[Prompt]:
    keyed = {(digest(prompt.text), digest(prompt)): prompt for prompt in prompts}
    return [keyed[key] for key in sorted(keyed)]


def _without(prompts: list[Prompt], others: list[Prompt]) -> list[Prompt]:
    taken = {other.text.casefold() for other in others}
    return [prompt for prompt in prompts if prompt.text.casefold() not in taken]
