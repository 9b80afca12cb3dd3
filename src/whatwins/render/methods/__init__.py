"""A result's paragraph of methods, for a researcher to adapt. It says only what this very run did.

The sentences on the data and the software are every study's. A study adds its own in a module of its name
here, with a function `sentences(result)`, and cites a work by putting one of `references` in its text.
"""

from dataclasses import replace
from importlib import import_module
from importlib.util import find_spec

from whatwins.render.methods import data, references
from whatwins.result import Result
from whatwins.text import joined


def with_methods(result: Result) -> Result:
    module = f"{__name__}.{result.study}"
    own = import_module(module).sentences(result) if find_spec(module) else []
    paragraph = joined(*data.sentences(result), *own, data.software(result))
    return replace(result, methods=paragraph, references=references.cited_in(paragraph))
