"""Textbook and published figures, over HTTP, from the files as they are distributed."""

import json
import math

import numpy as np
import pytest
from pytest import approx

from tests.support.servers import SUNNY, ok, refused
from tests.support.tables import ADULT_COLUMNS, public_file

NONE = {"method": "none"}
DRINKS = {
    "start": [1, 0],
    "transitions": [[0.7, 0.3], [0.5, 0.5]],
    "emissions": {
        "drink": [{"cola": 0.6, "ice_t": 0.1, "lem": 0.3}, {"cola": 0.1, "ice_t": 0.7, "lem": 0.2}]
    },
}


@pytest.fixture(scope="module")
def adult(server):
    names, dots = ",".join(ADULT_COLUMNS), {"income": {"<=50K.": "<=50K", ">50K.": ">50K"}}
    train = server.upload(public_file("adult.data"), names=names)
    test = server.upload(
        public_file("adult.test"), names=names, skip_rows=1, replace=json.dumps(dots)
    )
    return train, test


def on_adult(server, adult, algorithm, **params):
    evaluate = {"method": "test_set", "dataset": adult[1]["id"]}
    return server.train(adult[0], algorithm, "income", params=params, evaluate=evaluate)


def accuracy(version):
    return version["evaluation"]["metrics"]["accuracy"]


@pytest.mark.slow
def test_adult_uploads_as_it_is(adult):
    columns = {column["name"]: column for column in adult[0]["columns"]}
    assert [each["row_count"] for each in adult] == [32_561, 16_281]
    assert sum(column["type"] == "numeric" for column in columns.values()) == 6
    assert (columns["workclass"]["missing"], columns["occupation"]["missing"]) == (1836, 1843)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("algorithm", "params", "least"),
    [
        ("c45", {}, 0.855),
        ("naive_bayes", {}, 0.829),
        ("logistic_regression", {}, 0.85),
        ("adaboost", {"rounds": 100}, 0.852),
        ("neural_network", {}, 0.85),
        (
            "feature_selection",
            {"learner": {"algorithm": "naive_bayes", "params": {"numeric": "discretize"}}},
            0.85,
        ),
        ("svm", {"kernel": "rbf"}, 0.85),
        ("auto", {}, 0.865),
    ],
)
def test_adult_s_test_file(server, adult, algorithm, params, least):
    version = on_adult(server, adult, algorithm, **params)
    print(algorithm, accuracy(version))
    assert accuracy(version) >= least
    assert version["evaluation"]["baseline"]["accuracy"] == approx(0.7638, abs=1e-4)
    answer = server.predict(version, server.rows(adult[1], 1), explain=True)
    assert answer["predictions"] == ["<=50K"]
    assert list(answer["probabilities"][0]) == ["<=50K", ">50K"]
    assert answer["explanations"][0]["kind"] in ("path", "contributions", "votes")


@pytest.mark.slow
def test_adult_s_dotted_labels_are_an_error_that_shows_both(server, adult):
    dotted = server.upload(public_file("adult.test"), names=",".join(ADULT_COLUMNS))
    evaluate = {"method": "test_set", "dataset": dotted["id"]}
    response = server.submit(adult[0], "naive_bayes", "income", wait=60, evaluate=evaluate)
    assert refused(response, 422, "label_mismatch", '">50K."', '">50K"')["job"]


@pytest.mark.slow
def test_adult_leaves_one_out(server, adult):
    version = server.train(adult[0], "naive_bayes", "income", evaluate={"method": "leave_one_out"})
    assert (version["evaluation"]["row_count"], accuracy(version)) == (
        32_561,
        approx(0.833, abs=0.005),
    )


def test_play_tennis_gains_and_tree(server, tennis):
    described = server.describe(server.train(tennis, "id3", "play", trace="full"))
    root = described["trace"][0]
    sunny = next(step for step in described["trace"] if step["node"] == "outlook = sunny")
    assert (root["entropy"], sunny["entropy"]) == approx((0.940286, 0.970951), abs=1e-6)
    expected = {
        "outlook": (0.246750, 0.156428, None),
        "humidity": (0.151836, 0.151836, 0.970951),
        "wind": (0.048127, 0.048849, 0.019973),
        "temperature": (0.029223, 0.018773, 0.570951),
    }
    for column, figures in expected.items():
        below = sunny["candidates"].get(column, {}).get("gain")
        assert (*root["candidates"][column].values(), below) == approx(figures, abs=1e-6)
    assert (
        "outlook = overcast: yes (4)\noutlook = rain\n|   wind = strong: no (2)\n"
        in described["text"]
    )


@pytest.mark.parametrize(("params", "no"), [({"m": 0}, 0.795417), ({}, 0.720067)])
def test_play_tennis_probabilities(server, tennis, params, no):
    version = server.train(tennis, "naive_bayes", "play", params=params)
    assert server.predict(version, [SUNNY])["probabilities"] == [
        approx({"no": no, "yes": 1 - no}, abs=1e-6)
    ]


def rules(server, file, algorithm, target):
    version = server.train(server.upload(public_file(file)), algorithm, target, evaluate=NONE)
    nodes, found = server.describe(version)["tree"]["nodes"], set()
    for leaf in (node for node in nodes if "attribute" not in node):
        node, path = leaf, []
        while node["parent"] is not None:
            path, node = [node["branch"], *path], nodes[node["parent"]]
        found.add(f"{', '.join(path)}: {leaf['prediction']}")
    return found


def test_weka_s_contact_lenses_tree(server):
    no = "tear-prod-rate = normal, astigmatism = no"
    yes = "tear-prod-rate = normal, astigmatism = yes"
    assert rules(server, "contact-lenses.arff", "id3", "contact-lenses") == {
        "tear-prod-rate = reduced: none",
        f"{no}, age = young: soft",
        f"{no}, age = pre-presbyopic: soft",
        f"{no}, age = presbyopic, spectacle-prescrip = myope: none",
        f"{no}, age = presbyopic, spectacle-prescrip = hypermetrope: soft",
        f"{yes}, spectacle-prescrip = myope: hard",
        f"{yes}, spectacle-prescrip = hypermetrope, age = young: hard",
        f"{yes}, spectacle-prescrip = hypermetrope, age = pre-presbyopic: none",
        f"{yes}, spectacle-prescrip = hypermetrope, age = presbyopic: none",
    }


def test_weka_s_j48_trees(server):
    assert rules(server, "weather.numeric.arff", "c45", "play") == {
        "outlook = sunny, humidity <= 75: yes",
        "outlook = sunny, humidity > 75: no",
        "outlook = overcast: yes",
        "outlook = rainy, windy = TRUE: no",
        "outlook = rainy, windy = FALSE: yes",
    }
    middle = "petalwidth > 0.6, petalwidth <= 1.7"
    assert rules(server, "iris.arff", "c45", "class") == {
        "petalwidth <= 0.6: Iris-setosa",
        f"{middle}, petallength <= 4.9: Iris-versicolor",
        f"{middle}, petallength > 4.9, petalwidth <= 1.5: Iris-virginica",
        f"{middle}, petallength > 4.9, petalwidth > 1.5: Iris-versicolor",
        "petalwidth > 0.6, petalwidth > 1.7: Iris-virginica",
    }


@pytest.mark.parametrize(
    ("scale", "sse", "sizes"),
    [("none", 78.940841, [62, 50, 38]), ("range", 6.998114, [61, 50, 39])],
)
def test_k_means_on_iris(server, scale, sse, sizes):
    params = {"k": 3, "restarts": 30, "scale": scale}
    version = server.train(
        server.upload(public_file("iris.arff")), "kmeans", "class", params=params
    )
    assert version["evaluation"]["metrics"]["sse"] == approx(sse, abs=1e-6)
    found = ok(server.api.get(f"{server.path(version)}/clusters"))
    assert [cluster["size"] for cluster in found["clusters"]] == sizes
    assert list(found["clusters"][1]["centre"].values()) == approx([5.006, 3.418, 1.464, 0.244])


def test_naive_bayes_on_text_messages(server):
    dataset = server.upload(public_file("SMSSpamCollection"), names="label,text")
    version = server.train(dataset, "naive_bayes", "label", evaluate={"method": "cross_validation"})
    assert accuracy(version) >= 0.984


@pytest.mark.slow
def test_old_faithful(server):
    dataset = server.upload(public_file("faithful.csv"))
    for k in (2, "auto"):
        version = server.train(dataset, "gaussian_mixture", params={"k": k})
        figures = version["evaluation"]["metrics"]
        assert (figures["log_likelihood"], figures["bic"]) == approx(
            (-1130.26396, 2322.19174), abs=1e-3
        )
        large, small = server.describe(version)["centres"]["centres"]
        assert (large["size"], small["size"]) == (175, 97)
        assert np.ravel(small["covariance"]) == approx(
            [0.069168, 0.435168, 0.435168, 33.697282], rel=1e-3
        )


def test_the_soft_drink_machine(server):
    dataset = server.upload("drink\nlem\nice_t\ncola\n")
    rows = [{"drink": d} for d in ("lem", "ice_t", "cola")]
    params = {"states": ["CP", "IP"], "init": DRINKS, "max_iterations": 0}
    given = server.train(dataset, "hmm", params=params, trace="full")
    answer = server.predict(given, rows)
    assert answer["predictions"] == ["CP", "IP", "CP"]
    assert [step["CP"] for step in answer["probabilities"]] == approx([1, 0.3, 0.88])
    assert math.exp(answer["sequences"][0]["log_likelihood"]) == approx(0.0315)
    working = server.describe(given)["trace"][0]
    assert np.ravel(working["forward"]) == approx([0.3, 0, 0.021, 0.063, 0.02772, 0.00378])
    assert working["viterbi"][-1][0] == approx(0.0189)
    stepped = server.describe(server.train(dataset, "hmm", params=params | {"max_iterations": 1}))
    assert np.ravel(stepped["transitions"]["values"]) == approx([29 / 65, 36 / 65, 6 / 7, 1 / 7])
    emissions = np.transpose(stepped["column:drink"]["values"]).ravel()
    assert emissions == approx([44 / 109, 15 / 109, 50 / 109, 6 / 41, 35 / 41, 0])
    assert math.exp(stepped["trace"][1]["log_likelihood"]) == approx(0.0869296, abs=1e-7)


@pytest.mark.slow
def test_tagging(server):
    train, test = (
        server.upload(public_file(f"pos-{part}.csv"), missing="") for part in ("train", "test")
    )
    evaluate = {"method": "test_set", "dataset": test["id"]}
    version = server.train(train, "hmm", "tag", sequence="sentence", evaluate=evaluate)
    print(accuracy(version))
    assert version["evaluation"]["row_count"] == 25_094
    assert accuracy(version) >= 0.89


def test_latent_classes_recover_the_parties(server):
    version = server.train(
        server.upload(public_file("vote.arff")), "latent_class", "Class", params={"k": 2}
    )
    print(version["evaluation"]["metrics"])
    assert version["evaluation"]["metrics"]["purity"] >= 0.85


def test_enjoy_sport(server):
    dataset = server.upload(public_file("enjoysport.csv"))
    *names, target = (column["name"] for column in dataset["columns"])
    params = {"values": {"Sky": ["Sunny", "Cloudy", "Rainy"], "Wind": ["Strong", "Weak"]}}
    version = server.train(dataset, "candidate_elimination", target, params=params)
    described = server.describe(version)
    assert [step["size"] for step in described["trace"]] == [64, 32, 28, 6]
    assert described["sizes"]["facts"]["hypothesis space"] == 973
    third = described["trace"][2]
    assert third["specific"] == [["Sunny", "Warm", "?", "Strong", "Warm", "Same"]]
    assert third["general"] == [
        g.split() for g in ("Sunny ? ? ? ? ?", "? Warm ? ? ? ?", "? ? ? ? ? Same")
    ]
    assert described["specific"]["rows"] == [["Sunny", "Warm", "?", "Strong", "?", "?"]]
    assert described["general"]["rows"] == third["general"][:2]
    days = (
        "Sunny Warm Normal Strong Cool Change",
        "Rainy Cold Normal Weak Warm Same",
        "Sunny Warm Normal Weak Warm Same",
        "Sunny Cold Normal Strong Warm Same",
    )
    answer = server.predict(
        version, [dict(zip(names, day.split(), strict=True)) for day in days], explain=True
    )
    assert [each["totals"]["Yes"] for each in answer["explanations"]] == [6, 0, 3, 2]
    assert [w["row_indices"] for w in answer["warnings"] if w["code"] == "split_vote"] == [[2, 3]]


def test_titanic_trains_as_it_is(server):
    version = server.train(
        server.upload(public_file("titanic.csv")), "logistic_regression", "Survived"
    )
    assert not {"PassengerId", "Ticket"} & {feature["name"] for feature in version["features"]}
    assert (version["classes"], version["evaluation"]["positive"]) == ([0, 1], 1)
    assert accuracy(version) > 0.78


@pytest.mark.slow
@pytest.mark.parametrize(
    ("algorithm", "params"), [("svm", {"kernel": "linear"}), ("logistic_regression", {})]
)
def test_reuters_corn_beats_the_baseline(server, algorithm, params):
    train, test = (
        server.upload(public_file(f"ReutersCorn-{part}.arff")) for part in ("train", "test")
    )
    evaluate = {"method": "test_set", "dataset": test["id"]}
    version = server.train(train, algorithm, "class-att", params=params, evaluate=evaluate)
    print(accuracy(version))
    assert accuracy(version) > version["evaluation"]["baseline"]["accuracy"] == approx(580 / 604)


def test_the_bayes_optimal_answer_is_not_the_map_answer(server):
    body = {"posteriors": [0.4, 0.3, 0.3], "predictions": ["n", "p", "p"]}
    expected = {"optimal": "p", "map": "n", "probabilities": {"n": 0.4, "p": 0.6}}
    assert ok(server.api.post("/theory/bayes-optimal", json=body)) == expected


@pytest.mark.parametrize(
    ("given", "examples"),
    [
        ({"hypotheses": 973}, 99),
        ({"hypotheses": 3**10}, 140),
        ({"hypotheses": 973, "agnostic": "true"}, 494),
        ({"vc_dimension": 3}, 1899),
        ({"vc_dimension": 4}, 2461),
    ],
)
def test_pac_sample_sizes(server, given, examples):
    response = server.api.get(
        "/theory/sample-size", params={"epsilon": 0.1, "delta": 0.05, **given}
    )
    assert ok(response)["examples"] == examples
