"""The API's messages in the pages' words: its options become the controls that stand for them."""

import re

from plainfit.records import Job

LABELS = {
    "delimiter": "Delimiter",
    "header": "First row",
    "decimal": "Decimal mark",
    "date_format": "Dates",
    "quote": "Quotes",
    "missing": "Missing values",
    "names": "Column names",
    "skip_rows": "Lines above the table",
    "skip_last_rows": "Rows to drop at the end",
    "keep_rows": "Keep totals and notes",
    "sheet": "Sheet",
    "encoding": "Encoding",
    "absent": "A column that is lacking",
    "exclude": "Leave out",
    "task": "What do you want?",
    "positive": "Class of interest",
    "class_weight": "Class weights",
    "threshold": "Threshold",
    "calibrate": "Calibrate the probabilities",
    "evaluate.group": "Keep rows together by",
    "evaluate.order_by": "Test on later rows by",
    "evaluate.by": "Also score for each value of",
    "evaluate.dataset": "Test set",
    "evaluate.folds": "Folds",
    "evaluate.repeats": "Repeats",
    "evaluate.test_fraction": "Share held out",
    "since": "From",
    "until": "To",
    "prefix": "Prefix for the new columns",
    "interval": "Range",
    "toward": "Reasons toward",
}
"""The captions of the controls that messages name."""
METHODS = {
    "cross_validation": "cross-validation",
    "holdout": "rows held out",
    "forward": "later rows, several times",
    "leave_one_out": "leave one out",
    "test_set": "another dataset",
    "training_set": "the training rows",
    "none": "no evaluation",
}
PURPOSES = {
    "clustering": "finding clusters",
    "sequence": "finding hidden states",
    "anomaly": "finding unusual rows",
}
_DOING = {"train": "Training", "evaluate": "Testing", "predict": "Scoring rows with"}

_CAPTIONS = LABELS | METHODS | {name.removeprefix("evaluate."): LABELS[name] for name in LABELS}
_OPTION = rf'"({"|".join(map(re.escape, _CAPTIONS))})"'
# An option is known by the words around it, since a user's column may be called "sheet" too.
_ADVICE = re.compile(
    rf"\b([Ss]et|[Uu]se|try|with|Evaluate by|columns in|needs|takes no|come before) "
    rf'{_OPTION}((,| or) "\w+")*'
    rf"|{_OPTION} (sets this|leaves out|needs|is for|must give|must come|has \d+ names)"
)
_REWRITES = {
    r'^"[\w.]+": ': "",
    r"Missing data for required field\.": "Fill this in.",
    r" ?(GET /\S+|/docs) lists them\.": "",
    r"The job job_\w+": "A job that has not ended",
    rf"The method ({'|'.join(METHODS)})\b": "This way of scoring",
    r"There is no such route": "There is no such page",
    r'("replace" or )?"types" changes this': "Its type can be changed under “Columns”",
    r'Upload it with "types"': "Change its type on the dataset's page",
    r'upload the test set with "replace"': "spell them alike in the file",
    r'upload them with "append_to"': "use “Add rows” on its page",
    r' "replace" can mend it\.': "",
    r'"absent" to "missing"': '"absent" to “missing”',
    r'See "evaluate.by" for each.*': "A test under “Quality” can score each value.",
    r'Export it with "format=plainfit"': "Use “Export for plainfit”",
    r'"missing" to nothing': '"missing" to “only empty cells”',
    r'"quote" to nothing': '"quote" to “are only text”',
    r'set "task" to "classification"': "ask for a class",
    r'Set "sheet" for': "The others are",
    r' Leave "format" out\.': "",
    r' Name it in "features" to use it\.': "",
    r'needs a "target": the': "needs a",
    r'"calibrate": true': '"calibrate"',
    r'"order_by": ': '"order_by" set to ',
    r'Retrain it with "evaluate".*': "Train another, with cross-validation or rows held out.",
    r'"chosen" trains this one again, and a': "A",
    r'use its "chosen"': "use the algorithm that it chose",
    r" ?Send null for a missing value, or add \?absent=missing\.": "",
    r" \(row 0\)(.*) Correct it, or add \?invalid=skip\.": r"\1",
    r", or add \?invalid=skip": "",
    r" ?Leave out \?unseen=error.*": "",
    r" \(row 0\)(?!.*Such rows)": "",
    r"\b([Rr]ow \d[\d,]*\b)": r"\1, counting from 0,",
    r"from 0,([).,:])": r"from 0\1",
    r"(, or )?[Aa] learner,? (is )?\{\"algorithm\".*\}\}": "an algorithm's name",
    r"(?<=\s)null\b(?!\")": "none",
}


def reworded(message: str) -> str:
    """
    >>> reworded('In "sheet", line 2 is odd. Set "names" or "header".')
    'In "sheet", line 2 is odd. Set “Column names” or “First row”.'
    """
    for pattern, replacement in _REWRITES.items():
        message = re.sub(pattern, replacement, message)
    return _ADVICE.sub(lambda advice: re.sub(_OPTION, _caption, advice[0]), message)


def _caption(option: re.Match[str]) -> str:
    return f"“{_CAPTIONS[option[1]]}”"


def moment(timestamp: str) -> str:
    return f"{timestamp[:16].replace('T', ' ')} UTC"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def job_title(job: Job) -> str:
    asked = job["request"]
    if job["kind"] == "compare":
        return f"Comparing {' and '.join(asked['models'])}"
    subject = asked.get("model") or asked.get("name") or asked["algorithm"]
    return f"{_DOING[job['kind']]} {subject}"
