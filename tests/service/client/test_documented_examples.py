"""Every request that `/docs` or a model's own contract offers is sent as it stands."""

import pytest

from plainfit.web.api.system import openapi_document
from tests.support.servers import TENNIS, Server, ok

OPERATIONS = [
    (method, path, operation)
    for path, methods in openapi_document()["paths"].items()
    for method, operation in methods.items()
]
MADE_FIRST = ("train", "retrain", "point_alias", "set_log")
NOT_FOR_TENNIS = {"get_clusters": "not_a_clustering", "forecast": "not_a_forecast"}


def typed_bodies(operation):
    """The bodies that are typed into a box, where the rest are files."""
    content = operation.get("requestBody", {}).get("content", {})
    return {
        kind: each for kind, each in content.items() if kind in ("application/json", "text/csv")
    }


def test_every_body_that_is_typed_has_an_example():
    bare = [
        (operation["operationId"], kind)
        for _, _, operation in OPERATIONS
        for kind, body in typed_bodies(operation).items()
        if "example" not in body
    ]
    assert bare == []


@pytest.fixture(scope="module")
def service(tmp_path_factory):
    with Server(tmp_path_factory.mktemp("examples"), admin_key="secret") as server:
        yield server


def sent(service, method, path, operation, ids):
    """As Swagger UI fills them in: each parameter has its example, or else its default.

    The reader types the `ids` of jobs, and of what is to be deleted.
    """
    filled = {"path": {}, "query": {}, "header": {}}
    for each in operation["parameters"]:
        is_typed = each["in"] == "path" and (method == "delete" or each["name"] == "job")
        value = (
            ids[each["name"]] if is_typed else each.get("example", each["schema"].get("default"))
        )
        assert value is not None or not each.get("required"), (path, each["name"])
        if value is not None:
            filled[each["in"]][each["name"]] = value
    url, query = service.url + path.format(**filled["path"]), filled["query"]
    if "requestBody" not in operation:
        yield service.api.request(method, url, params=query)
    for kind, body in typed_bodies(operation).items():
        content = {"json" if kind == "application/json" else "content": body["example"]}
        headers = {"Content-Type": kind}
        yield service.api.request(method, url, params=query, headers=headers, **content)


def in_order_of_use(entry):
    """What others need comes first, and deleting last: an alias, then its model, then the rows."""
    method, path, operation = entry
    name = operation["operationId"]
    first = MADE_FIRST.index(name) if name in MADE_FIRST else len(MADE_FIRST)
    return first, method == "delete", "/datasets" in path, -len(path)


@pytest.mark.slow
def test_every_example_in_the_service_s_document_succeeds(service):
    dataset = service.upload(TENNIS)
    key = ok(service.api.post("/keys", json={"name": "spare", "role": "predict"}), 201)
    ids = {"id": key["id"], "dataset": dataset["id"], "model": "tennis@1"}
    ids |= {"name": "tennis", "alias": "production"}
    answers = {}
    for method, path, operation in sorted(OPERATIONS, key=in_order_of_use):
        name = operation["operationId"]
        if name == "cancel_job":
            ids["job"] = service.long_job({"id": "tennis"})["id"]
        for response in sent(service, method, path, operation, ids):
            if name in NOT_FOR_TENNIS:
                assert response.json()["code"] == NOT_FOR_TENNIS[name]
                continue
            assert response.is_success, (name, response.text)
            if response.status_code == 202:
                service.result(response)
                ids["job"] = response.json()["id"]
            answers.setdefault(name, response)
    # Mitchell's own examples, in sections 6.9.1 and 6.7.
    assert answers["predict"].json()["predictions"] == ["no"]
    assert answers["bayes_optimal"].json()["optimal"] == "no"


@pytest.mark.parametrize(
    ("algorithm", "target", "options"),
    [
        ("naive_bayes", "play", {}),
        pytest.param("linear_regression", "size", {}, marks=pytest.mark.slow),
        pytest.param("kmeans", None, {}, marks=pytest.mark.slow),
        pytest.param("outliers", None, {}, marks=pytest.mark.slow),
        pytest.param("hmm", "play", {"sequence": "week"}, marks=pytest.mark.slow),
    ],
)
def test_a_model_s_own_example_is_answered_without_a_warning(server, algorithm, target, options):
    lines = [
        f"{day // 6},2024-03-{day + 1:02},{day % 9:02}:15,{day * 7 % 11}.5,{'ab'[day % 2]},"
        + ("yes" if day % 3 else "no")
        for day in range(24)
    ]
    dataset = server.upload("\n".join(["week,day,at,size,kind,play", *lines]))
    version = server.train(dataset, algorithm, target, evaluate={"method": "none"}, **options)
    document = ok(server.api.get(f"{server.path(version)}/openapi.json"))
    [(path, methods)] = document["paths"].items()
    example = methods["post"]["requestBody"]["content"]["application/json"]["example"]
    answer = ok(server.api.post(server.url + path, json=example))
    assert len(answer["predictions"]) == 1 and answer["warnings"] == []
    offered = document["components"]["schemas"]["PredictionRequest"]["properties"]
    taken = server.api.post(server.url + path, json=example | {"threshold": 0.5}).is_success
    assert ("threshold" in offered) == taken
