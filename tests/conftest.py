import os
import shutil
from dataclasses import replace

import pytest

# As the command line does.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")


@pytest.hookimpl(tryfirst=True)
def pytest_sessionstart(session):
    """Compile once what each of several workers would otherwise compile for itself."""
    if session.config.getoption("numprocesses", None):
        from whatwins.compiling_ahead import CHART_LIBRARY, RULES, SAMPLER, SCANNER, compiling_ahead, wait_for

        modules = [SCANNER, RULES, SAMPLER, CHART_LIBRARY]
        with compiling_ahead(modules, None):
            for module in modules:
                wait_for(module)


@pytest.fixture
def few_draws(monkeypatch):
    """For a test that runs whole studies, and does not depend on how exact their estimates are."""
    from whatwins.studies.momentum.settings import MomentumSettings

    def sampling(settings, seed, usual=MomentumSettings.sampling):
        return replace(usual(settings, seed), draws=min(settings.posterior_draws, 400))

    monkeypatch.setattr(MomentumSettings, "sampling", sampling)
    monkeypatch.setattr("whatwins.studies.momentum.chess.behaviour._MOST_REPLAYS", 50)


@pytest.fixture(scope="session", autouse=True)
def no_real_services(tmp_path_factory):
    """No test, nor any command that it starts, can reach a real service or the user's downloads.

    Compiled kernels stay in the user's cache, since compiling them again is slow.
    """
    with pytest.MonkeyPatch.context() as patch:
        for service in ("LICHESS", "LICHESS_DB", "CHESSCOM", "OPENINGS"):
            patch.setenv(f"WHATWINS_{service}_URL", "not an address")
        patch.setenv("WHATWINS_DOWNLOADS", str(tmp_path_factory.mktemp("downloads")))
        patch.setenv("WHATWINS_ENGINE", "none")  # Results must not depend on what is installed.
        patch.setenv("WHATWINS_ENGINE_CACHE", str(tmp_path_factory.mktemp("engine")))
        patch.delenv("LICHESS_TOKEN", raising=False)
        patch.delenv("WHATWINS_CONTACT", raising=False)
        patch.setenv("no_proxy", "*")
        # The tests' servers need no certificates, and each client would load the system's again.
        patch.delenv("SSL_CERT_FILE", raising=False)
        patch.setenv("SSL_CERT_DIR", str(tmp_path_factory.mktemp("certificates")))
        yield


@pytest.fixture(scope="module")
def browser():
    from playwright.sync_api import sync_playwright

    from tests.browsers import launched

    if not shutil.which("chromium"):
        pytest.skip("Chromium is not installed")
    with sync_playwright() as playwright:
        yield launched(playwright)
