"""statsforecast's AutoETS on one core, after a call that warms it up. It prints its seconds."""

import json
import sys
import time

import pandas as pd
from statsforecast.models import AutoETS

train, horizon, season = pd.read_csv(sys.argv[1]), int(sys.argv[2]), int(sys.argv[3])
series = {name: rows["y"].to_numpy(float) for name, rows in train.groupby("series")}
AutoETS(season_length=season).forecast(next(iter(series.values())), horizon)
started = time.perf_counter()
found = [AutoETS(season_length=season).forecast(y, horizon)["mean"] for y in series.values()]
seconds = time.perf_counter() - started
print(json.dumps({"seconds": seconds, "forecasts": [y for each in found for y in each.tolist()]}))
