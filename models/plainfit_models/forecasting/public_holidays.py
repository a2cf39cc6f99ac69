"""A country's public holidays. A model stores their dates, so its answers never change."""

import numpy as np

from plainfit_models.core.errors import Refusal
from plainfit_models.core.table import Array

_YEARS_AHEAD, _MOST_YEARS = 30, 200


def check_country(code: str) -> None:
    """Refuse what is no ISO 3166 code of a country, such as "DE", or of a region, as "DE-BY"."""
    _holidays(code, range(0))


def holiday_dates(code: str, days: Array) -> Array:
    """The holidays from the year of the earliest of these moments on, as days since 1970."""
    first, last = (1970 + int(day // 365.2425) for day in (days.min(), days.max()))
    end = min(last + _YEARS_AHEAD, 9999)
    return _holidays(code, range(max(first - 1, end - _MOST_YEARS, 1), end))


def _holidays(code: str, years: range) -> Array:
    import holidays

    country, _, region = code.upper().partition("-")
    countries = holidays.list_supported_countries()
    if country not in countries or (region and region not in countries[country]):
        detail = (
            f'No holidays are known for "{code[:40]}". Give the ISO code of a country, such as '
            '"US" or "DE", or of a region, such as "DE-BY".'
        )
        raise Refusal("invalid_parameter", detail, "forecast.country")
    found = holidays.country_holidays(country, subdiv=region or None, years=years)
    return np.array(sorted(found), dtype="datetime64[D]").view(np.int64).astype(np.float64)
