import pytest


@pytest.fixture(scope="session")
def mixed_model(server, churn):
    features = ["plan", "contract", "monthly_fee", "hours_used", "support_tickets"]
    return server.train(churn, "logistic_regression", "churned", features=features)


@pytest.fixture(scope="session")
def mixed_rows(server, churn, mixed_model):
    """Numbers and categories, both with gaps."""
    names = [feature["name"] for feature in mixed_model["features"]]
    rows = [{name: row[name] for name in names} for row in server.rows(churn, 40)]
    rows[0]["plan"] = rows[1]["hours_used"] = None
    return rows


@pytest.fixture(scope="session")
def expected(server, mixed_model, mixed_rows):
    answers = server.predict(mixed_model, mixed_rows)
    assert set(answers["predictions"]) == {"no", "yes"}
    return answers["predictions"], [list(each.values()) for each in answers["probabilities"]]
