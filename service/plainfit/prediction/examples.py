"""An example of a row to predict, for a model's page and its contract."""

import numpy as np

from plainfit.prediction.model_cache import LoadedModel
from plainfit.records import Json


def example_row(loaded: LoadedModel) -> Json:
    """Typical values, taken column by column so that they are no training row."""
    sample, row = loaded.artifact.sample, Json()
    for column in loaded.model.schema.features:
        known = sample[column.name][~sample.missing(column)]
        if column.type == "text" or not len(known):
            row[column.name] = "some text" if column.type == "text" else None
        elif column.is_number:
            middle = float(np.median(known))
            whole = column.type != "numeric" or (known == known.round()).all()
            row[column.name] = column.show(round(middle) if whole else float(f"{middle:.3g}"))
        else:
            row[column.name] = column.show(np.bincount(known).argmax())
    return row
