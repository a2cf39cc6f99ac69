"""What a web worker keeps in order to count."""

from plainfit.monitoring import tally


def test_an_idle_version_s_bins_are_let_go_and_its_counts_go_on(service, monkeypatch):
    def call_and_write(*models):
        for model in models:
            service.predict(model)
        service.write()
        return set(service.recorder._tally._baselines)

    assert call_and_write("m@1", "m@2") == {("m", 1), ("m", 2)}
    monkeypatch.setattr(tally, "_IDLE_SECONDS", 0)
    assert call_and_write() == set()
    call_and_write("m@1")
    assert [service.report(model)["row_count"] for model in ("m@1", "m@2")] == [2, 1]
