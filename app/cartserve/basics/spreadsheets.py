"""Text that a spreadsheet would run as a formula. These patterns suit both `re` and polars."""

import re

FORMULA = r"^(?:\s*[=+\-@＝＋－＠]|[\t\r])"
SIGNED_NUMBER = r"^\s*[+-][0-9.,' ]*[0-9](?:[eE][+-]?[0-9]+)?\s*%?$"


def inert(text: str) -> str:
    """A leading apostrophe keeps it text."""
    return f"'{text}" if re.match(FORMULA, text) and not re.match(SIGNED_NUMBER, text) else text
