"""Takes this machine's folders, which often name a person or a project, out of what is shared."""

import re
from typing import Any

from pydantic import BaseModel

from garbench.core.digest import digest

# A root that continues no word or URL, and the folders after it. Their names may hold spaces.
_FOLDERS = re.compile(
    r"(?:(?<![\w./~…\\)\]])/|(?<=file://)/|\b[A-Za-z]:[\\/](?!/)|(?<!\w)\\\\)"
    r"""(?:(?!\s)(?:(?!: )[^/\n])*(?<![\s'"(\[=,:/])[/\\])+"""
)


def without_folders(value: Any, kept: tuple[str, ...] = ()) -> Any:
    """In every text but the fields `kept`. A hash stands for them, so two files stay distinct."""
    if isinstance(value, BaseModel):
        return value.model_copy(update=without_folders({k: v for k, v in value if k not in kept}))
    if isinstance(value, dict):
        return {key: without_folders(each) for key, each in value.items()}
    if isinstance(value, list):
        return [without_folders(each) for each in value]
    if isinstance(value, str):
        return _FOLDERS.sub(lambda found: f"…{digest(found[0])[:4]}/", value)
    return value
