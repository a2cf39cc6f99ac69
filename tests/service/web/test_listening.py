import socket

from plainfit.server import _listen
from plainfit.settings import Settings


def test_a_connection_made_before_the_web_workers_start_sends_replies_at_once():
    with _listen(Settings(port=0)) as listener, socket.create_connection(listener.getsockname()):
        accepted, _ = listener.accept()
        with accepted:
            assert accepted.getsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY)


def test_every_kind_of_blas_is_held_to_one_thread(server):
    names = "OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS", "VECLIB_MAXIMUM_THREADS"
    for part in ("web", "trainers"):
        assert [server.part(part)[0].environ()[name] for name in names] == ["1"] * 3
