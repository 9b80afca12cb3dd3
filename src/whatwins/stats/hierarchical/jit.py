"""How the sampler's kernels are compiled."""

from typing import Any

from whatwins import compiling

# No kernel allocates, so none counts references, for which chains on threads would contend.
# Sums may be reordered so that loops vectorise; NaN and infinity keep their meaning.
_OPTIONS: dict[str, Any] = {"_nrt": False, "fastmath": {"reassoc", "contract", "nsz"}}

entry_kernel = compiling.kernel(**_OPTIONS)
inner_kernel = compiling.inner_kernel(**_OPTIONS)
