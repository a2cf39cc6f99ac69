"""Routes for learning theory."""

from plainfit.records import Json
from plainfit.web.api import replies
from plainfit.web.api.schemas.theory import Posteriors, SampleSize
from plainfit.web.routing import Routes
from plainfit_models.evaluation import theory

routes = Routes("Theory")


@routes.add("GET", "/theory/sample-size", query=SampleSize(), replies={200: replies.Bound})
def sample_size(query: Json) -> Json:
    """The examples that PAC learning needs."""
    found = theory.sample_size(**query)
    return found | {"examples": found["examples"] if found["examples"] < 2**63 else found["value"]}


@routes.add("POST", "/theory/bayes-optimal", body=Posteriors(), replies={200: replies.Verdict})
def bayes_optimal(body: Json) -> Json:
    """The Bayes-optimal answer and the MAP answer, for given posteriors."""
    return theory.bayes_optimal(**body)
