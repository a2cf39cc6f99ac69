"""Routes for keys."""

from flask import request

from plainfit.records import Json, Key
from plainfit.registry import keys
from plainfit.store.database import Window
from plainfit.web.api import replies
from plainfit.web.api.schemas.common import Paging
from plainfit.web.api.schemas.registry import NewKey
from plainfit.web.context import store
from plainfit.web.routing import Routes

routes = Routes("Keys")


@routes.add("POST", "/keys", role="admin", body=NewKey(), replies={201: Key}, idempotent=True)
def create_key(body: Json) -> Key:
    """Make a key, which is shown this once. From the first key on, every request needs one."""
    return keys.create_key(store(), **body, retry_key=request.headers.get("Idempotency-Key"))


@routes.add("GET", "/keys", role="admin", query=Paging(), replies={200: replies.page_of(Key)})
def list_keys(query: Json) -> Json:
    """List keys, newest first."""
    return keys.list_keys(store(), Window(**query))


@routes.add("DELETE", "/keys/<id>", role="admin", replies={204: None})
def revoke_key(id: str) -> None:
    """Revoke a key, at once, unless it is the last admin key."""
    keys.revoke_key(store(), id)
