"""The client's methods for keys, which need the admin role."""

from collections.abc import Iterator, Sequence

from plainfit.client.connection import Connection
from plainfit.client.encoding import Json, path_part


class KeyCalls(Connection):
    def create_key(
        self, name: str, role: str = "predict", models: Sequence[str] | None = None
    ) -> Json:
        """Create an API key. The reply has the `key`, which is never shown again.

        With `models`, the key may call only those.
        """
        limit = {} if models is None else {"models": models}
        return self._json("POST", "/keys", body={"name": name, "role": role, **limit})

    def api_keys(self) -> Iterator[Json]:
        return self._pages("/keys")

    def revoke_key(self, id: str) -> None:
        self._send("DELETE", f"/keys/{path_part(id)}")
