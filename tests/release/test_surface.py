from tests.release import surface


def test_nothing_that_was_promised_is_gone_or_changed():
    assert sorted(surface.recorded() - surface.facts()) == []


def test_whatever_is_new_has_been_recorded():
    """Run `python -m tests.release.surface` once it is meant to last."""
    assert sorted(surface.facts() - surface.recorded()) == []
