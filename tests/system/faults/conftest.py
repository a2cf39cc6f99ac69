import pytest

from tests.support.stores import ExternalStores


@pytest.fixture(scope="session")
def external():
    with ExternalStores() as stores:
        yield stores


@pytest.fixture(
    scope="module", params=["embedded", pytest.param("external", marks=pytest.mark.slow)]
)
def stores(request):
    """A function that gives the settings of new, empty stores."""
    return dict if request.param == "embedded" else request.getfixturevalue("external").fresh
