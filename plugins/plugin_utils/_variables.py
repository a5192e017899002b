"""Rewords a module's message for someone who set a playbook's or a role's variables."""

from __future__ import annotations

import re
from typing import Mapping

_NAMED_BY = r"(?:\b(?:[Ss]et|drop|in|or|of) )"


def name_variables(message: str, variables: Mapping[str, str]) -> str:
    """Put each option's variable in its place. A plain word counts only where it is spoken of as an option."""
    for option, variable in variables.items():
        message = message.replace(f"argument '{option}'", variable)  # Ansible's own words for a wrong type
        if "_" in option:
            mention = rf"(?<![\w/.'-])(){option}(?![\w/'-])"
        else:
            mention = rf"({_NAMED_BY}){option}(?=$|[:;,]|\. | (?:is|must|was|for|to) )"
            message = re.sub(rf"^{option}(?=:|\.\w| '| is | must | was )", variable, message)
        message = re.sub(mention, rf"\g<1>{variable}", message)
    return message
