"""The words in a column's name, which hint at what the column holds."""

import re

_WORD = re.compile(r"#|\d+|[^\W\d_]+")
_CAMEL_HUMP = re.compile(r"(?<=[a-z])(?=[A-Z])")


def name_words(name: str) -> list[str]:
    """The words of a name in lower case, however they are joined.

    >>> name_words("patientID"), name_words("Year_Sold"), name_words("Order #")
    (['patient', 'id'], ['year', 'sold'], ['order', '#'])
    """
    return _WORD.findall(_CAMEL_HUMP.sub(" ", name).casefold())
