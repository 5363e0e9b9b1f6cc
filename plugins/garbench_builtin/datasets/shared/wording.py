"""The questions of a blind test."""


def more_or_less(**questions: str) -> dict[str, str]:
    """Each attribute's question with "more" in its gap, and its reverse's with "less"."""
    return {
        prefix + attribute: question.format(word)
        for attribute, question in questions.items()
        for prefix, word in (("", "more"), ("not-", "less"))
    }
