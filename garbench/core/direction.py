"""Which way a value is better."""

from typing import Literal

Direction = Literal["higher", "lower"]
