"""Write the churn tables: synthetic customers of an imaginary subscription. None is a real person.

`churn-later.csv` and `churn-check.csv` are from after a rise in prices, which drives away those on
the premium plan.
"""

import csv
import math
import random
from datetime import date, timedelta
from pathlib import Path

PLANS = {"basic": 19, "standard": 39, "premium": 69}
PLEASED = ["works well for our team", "quick and helpful support", "good value for the money"]
UNHAPPY = ["too slow in the evening", "the last bill was wrong", "hard to reach anyone for help"]


def customer(number: int, rng: random.Random, after_rise: bool) -> dict[str, object]:
    plan = rng.choices(list(PLANS), (5, 3, 2))[0]
    contract = rng.choices(["monthly", "yearly"], (3, 2))[0]
    months, mood = rng.randint(1, 60), rng.gauss(0, 1)
    tickets = max(round(rng.gauss(1.5 - mood, 1)), 0)
    hours = round(rng.lognormvariate(2 + 0.4 * mood + PLANS[plan] / 70, 0.4), 1)
    risk = -2.2 + 2.2 * (contract == "monthly") - 0.05 * months - 1.9 * mood + 0.3 * tickets
    risk += 4 * (after_rise and plan == "premium")
    return {
        "customer_id": f"C{number:05}",
        "signed_up": date(2025, 1, 1) - timedelta(days=30 * months + rng.randint(0, 29)),
        "region": rng.choice(["north", "south", "east", "west"]),
        "plan": plan,
        "contract": contract,
        "monthly_fee": round(PLANS[plan] * (1.3 if after_rise else 1) * rng.uniform(0.85, 1.1), 2),
        "hours_used": hours if rng.random() > 0.05 else None,
        "support_tickets": tickets,
        "last_comment": rng.choice(PLEASED if rng.gauss(mood, 1) > -0.5 else UNHAPPY),
        "churned": "yes" if rng.random() < 1 / (1 + math.exp(-risk)) else "no",
    }


def write(name: str, numbers: range, rng: random.Random, after_rise: bool = False) -> None:
    rows = [customer(number, rng, after_rise) for number in numbers]
    with Path(__file__).with_name(name).open("w", newline="") as file:
        writer = csv.DictWriter(file, list(rows[0]), lineterminator="\n")
        writer.writeheader()
        writer.writerows(rows)


if __name__ == "__main__":
    generator = random.Random(0)
    write("churn.csv", range(1, 601), generator)
    write("churn-later.csv", range(601, 1201), generator, after_rise=True)
    write("churn-check.csv", range(1201, 1601), generator, after_rise=True)
