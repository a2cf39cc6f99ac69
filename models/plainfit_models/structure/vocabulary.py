"""What a column's name says about it.

Values alone cannot tell a birthday from the day of a sale, or a patient's number from a postcode.
"""

from plainfit_models.preprocessing.names import name_words


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


_SUBJECTS = _words(
    "patient pat pt mrn subject subj participant respondent volunteer animal mouse rat speaker "
    "paciente proband"
)
_PEOPLE = _SUBJECTS | _words(
    "customer cust client user member account acct subscriber person student pupil employee emp "
    "household borrower applicant policyholder donor guest visitor buyer "
    "kunde kunden cliente usuario utilisateur klant"
)
_IDS = _words("id uuid guid key")
_NUMBERS = _words("no nr num number nummer numero número # ref")
_LABELS = _IDS | _NUMBERS | _words("code name email hash")
_CATALOGUES = _words(
    "product item sku article model brand category type class group store shop branch department "
    "dept supplier vendor zip zipcode post postal postcode plz city town county district region "
    "state country neighborhood neighbourhood area location station"
)
_BIRTHS = _words(
    "birth birthday birthdate born dob bday geburtsdatum geburtstag naissance nacimiento nascita"
)
_LASTING_DATES = _words(
    "hire hired join joined joining signup signed registered registration enrolled since built "
    "founded opened manufactured released expiry expires expiration last first"
)
_INDEXES = _words("row rows rownames rowid rownum index idx unnamed obs observation record")


def names_people(name: str) -> bool:
    """Whether each value is one person or account, as in "customer" or "PatientNo".

    >>> [names_people(name) for name in ("userid", "Patient No.", "customer_age", "customers")]
    [True, True, False, False]
    """
    return _names_one_of(name, _PEOPLE)


def names_subjects(name: str) -> bool:
    """Whether each value is a subject of a study, whose model is meant for other subjects."""
    return _names_one_of(name, _SUBJECTS)


def _names_one_of(name: str, kinds: frozenset[str]) -> bool:
    words = [word for word in name_words(name) if word not in _LABELS]
    spellings = {kind + label for kind in kinds for label in ("", *_LABELS)}
    return len(words) == 1 and words[0] in spellings


def is_id(name: str) -> bool:
    """Whether it is called an id or a key, as in "order_id"."""
    words = name_words(name)
    return bool(words) and (words[-1] in _IDS or words[0] == "id")


def is_serial_number(name: str) -> bool:
    """Whether it ends as "invoice_no" does. Such a column may also be a count."""
    return bool(_NUMBERS.intersection(name_words(name)[-1:]))


def is_row_index(name: str) -> bool:
    """Whether the whole name is one that a row's index gets, as "Unnamed: 0", "S.No" or "ID"."""
    words = {word for word in name_words(name) if not word.isdigit()}
    return bool(words & (_INDEXES | _IDS | _NUMBERS)) and words <= {
        *(_INDEXES | _IDS | _NUMBERS),
        *("s", "sl", "sr", "serial"),
    }


def names_catalogue(name: str) -> bool:
    """Whether it names things that new rows will have too, such as products or postcodes."""
    return bool(_CATALOGUES.intersection(name_words(name)))


def is_birth_date(name: str) -> bool:
    return bool(_BIRTHS.intersection(name_words(name)))


def is_lasting_date(name: str) -> bool:
    """Whether the date describes someone or something, as "hired" does, and is no event's time."""
    return bool(_LASTING_DATES.intersection(name_words(name)))
