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


def test_idle_totals_are_let_go_once_saved_and_their_counts_go_on(service, monkeypatch):
    monkeypatch.setattr(tally, "_IDLE_TOTALS_SECONDS", 0)
    for row_count in (1, 2, 3):
        service.predict()
        service.write()
        assert not service.recorder._tally._totals
        assert service.report()["row_count"] == row_count
