"""The chart library, as one script for a page."""

import gzip
import zlib
from contextlib import suppress
from functools import cache
from importlib.metadata import version

from whatwins.compiling_ahead import CHART_LIBRARY, wait_for
from whatwins.folders import cache_folder


@cache
def vega_script() -> str:
    """Bundling takes seconds, so the script is kept in the cache."""
    wait_for(CHART_LIBRARY)
    kept = cache_folder() / f"vega-{version('vl-convert-python')}.js.gz"
    with suppress(OSError, EOFError, zlib.error):  # gzip's checksum tells a damaged or half-written copy
        if script := gzip.decompress(kept.read_bytes()):
            return script.decode()
    import vl_convert

    bundle = vl_convert.javascript_bundle("window.vegaEmbed = vegaEmbed;").replace("</script", r"<\/script")
    with suppress(OSError):
        kept.parent.mkdir(parents=True, exist_ok=True)
        kept.write_bytes(gzip.compress(bundle.encode(), compresslevel=1))
    return bundle


def warm_up() -> None:
    """For `compiling_ahead`."""
    vega_script()
