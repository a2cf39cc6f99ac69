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
    "sequence": "Sequences are marked by",
    "task": "What do you want?",
    "positive": "Class of interest",
    "class_weight": "Class weights",
    "weight": "Weight of each row",
    "exposure": "Exposure",
    "threshold": "Threshold",
    "calibrate": "Calibrate the probabilities",
    "evaluate.group": "Keep rows together by",
    "evaluate.order_by": "Test on later rows by",
    "evaluate.by": "Also score for each value of",
    "evaluate.bands": "Also score for these bands",
    "evaluate.dataset": "Test set",
    "evaluate.folds": "Folds",
    "evaluate.repeats": "Repeats",
    "evaluate.test_fraction": "Share held out",
    "since": "From",
    "until": "To",
    "unpivot": "Periods run across the top",
    "abstain_below": "Unsure below",
    "min_accuracy": "Least accuracy of its answers",
    "forecast.horizon": "Periods ahead",
    "forecast.step": "Length of a period",
    "forecast.combine": "Rows that share a period",
    "forecast.absent": "A period with no row",
    "forecast.country": "Public holidays of",
    "forecast.time": "Columns that give the time",
    "forecast.keys": "Columns that name a series",
    "forecast.known": "Columns that are known in advance",
    "prefix": "Prefix for the new columns",
    "interval": "Range",
    "top": "Likeliest classes",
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

_CAPTIONS = {name.rpartition(".")[2]: LABELS[name] for name in LABELS} | LABELS | METHODS
_OPTION = rf'"({"|".join(map(re.escape, _CAPTIONS))})"'
# An option of one word is known by the words around it, since a user's column may be "sheet" too.
_ADVICE = re.compile(
    r"\b([Ss]et|[Uu]se|try|with|(Evaluate|tested) by|(columns|apart|it) in|needs|takes no|longer) "
    rf'{_OPTION}((,| or| and) "\w+")*'
    rf"|{_OPTION} (sets this|leaves out|needs|is for|must give|must be a column|has \d+ names)"
    rf'|(?="[a-z]+[._]){_OPTION}'
)
_REWRITES = {
    r'^"[\w.]+": ': "",
    r"Missing data for required field\.": "Fill this in.",
    r" ?(GET /\S+|/docs) lists them\.": "",
    r"The job job_\w+": "A job that has not ended",
    rf"The method ({'|'.join(METHODS)})\b": "This way of scoring",
    r'leave "evaluate" out': "leave “Evaluation” to its defaults",
    r' or, if they truly occurred again, set "repeated" to "keep"': ", unless they occurred again",
    r'train with "combine": "sum", and perhaps a "step" such as "month"': (
        'set "combine" to “add them up”, and perhaps set "step" to “a month”'
    ),
    r'upload it with "unpivot"': "tick “Periods run across the top” on the dataset's page",
    r'upload the file with "types"': "change its type on the dataset's page",
    r' Leave "task" out.*| \("folds"\)| Send its values in "future"\.': "",
    r'set "task" to "regression"': "train another, and ask for a number",
    r" Send its rows to /predict.*": "",
    r'send their "history" to /forecast': "update the model with their rows",
    r"There is no such route": "There is no such page",
    r'("replace" or )?"types" changes this': "Its type can be changed under “Columns”",
    r'Upload it with "types"': "Change its type on the dataset's page",
    r'upload the test set with "replace"': "spell them alike in the file",
    r'upload them with "append_to"': "use “Add rows” on its page",
    r' "replace" (can mend it|changes this)\.': "",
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
    """The message, with each of the API's options under the caption of its control.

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
