import pytest


@pytest.fixture(autouse=True, scope="session")
def no_self_checks_from_earlier_runs(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("pipeline.simulation.selfcheck.CACHE", tmp_path_factory.mktemp("checks"))
        yield
