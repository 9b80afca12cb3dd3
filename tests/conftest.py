import os

import pytest

# As the command line does.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")


@pytest.fixture(scope="session", autouse=True)
def no_real_services(tmp_path_factory):
    """No test, nor any command that it starts, can reach a real service or the user's downloads.

    Compiled kernels stay in the user's cache, since compiling them again is slow.
    """
    with pytest.MonkeyPatch.context() as patch:
        for service in ("LICHESS", "LICHESS_DB", "CHESSCOM"):
            patch.setenv(f"WHATWINS_{service}_URL", "not an address")
        patch.setenv("WHATWINS_DOWNLOADS", str(tmp_path_factory.mktemp("downloads")))
        patch.delenv("LICHESS_TOKEN", raising=False)
        patch.delenv("WHATWINS_CONTACT", raising=False)
        patch.setenv("no_proxy", "*")
        yield
