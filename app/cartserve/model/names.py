"""The two ways to name a model: by its id, and by an alias."""

import re

from cartserve.errors import BadInput

ID_FORM = re.compile("[0-9a-f]{32}")
NAME_FORM = re.compile("[A-Za-z0-9][A-Za-z0-9._-]{0,63}")
ALIAS_RULE = (
    "An alias has up to 64 letters, digits, dots, dashes and underscores, and starts with "
    "a letter or digit. It cannot be `import`, or look like a model's id."
)


def check_alias_name(name: str) -> None:
    if not NAME_FORM.fullmatch(name) or ID_FORM.fullmatch(name) or name == "import":
        raise BadInput(ALIAS_RULE, field="name")
