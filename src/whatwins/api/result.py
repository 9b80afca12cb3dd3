"""The `Result` that the public functions return: a study's record, with the methods that show it."""

from collections.abc import Sequence
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

from whatwins import result
from whatwins.folders import expanded

if TYPE_CHECKING:
    import altair


class Result(result.Result):
    sections: list["Result"]
    # A class inherits neither, and help() and programs read them.
    __doc__, __annotations__ = result.Result.__doc__, result.Result.__annotations__

    def to_html(self, path: str | PathLike[str]) -> None:
        """Write one page that works offline."""
        from whatwins.render.page import write_page

        write_page(self, expanded(path))

    def to_markdown(self, table: str | None = None) -> str:
        """The answers, main tables and methods; or one whole `table`."""
        from whatwins.render import document, markdown

        return document.as_document(self, markdown, table)

    def to_latex(self, table: str | None = None) -> str:
        """A document of the answers, main tables and methods; or one whole `table`, to go into your own."""
        from whatwins.render import document, latex

        return document.as_document(self, latex, table)

    def save_figures(
        self,
        folder: str | PathLike[str],
        figure_format: str = "svg",
        *,
        chart: str | Sequence[str] | None = None,
        figure_title: str | None = None,
        figure_caption: str | None = None,
        figure_size: str | None = None,
    ) -> list[Path]:
        """Write each chart as `svg`, `png` or `pdf` and each table as CSV, and list the files.

        With `chart`, only those of that name in `charts()` are written. One chart can be given a title and
        a caption; empty text leaves them off, of any number. The size is such as "85mm" or "7x4in".
        """
        from whatwins.render.figure_options import FigureOptions
        from whatwins.render.figures import save_figures

        given = {"figure_format": figure_format, "chart": chart, "figure_size": figure_size}
        texts = {"figure_title": figure_title, "figure_caption": figure_caption}
        return save_figures(self, expanded(folder), FigureOptions.from_options(given | texts))

    def charts(self) -> "dict[str, altair.LayerChart]":
        """Each chart by name, as an Altair object to restyle or save."""
        import altair

        from whatwins.render.figures import figure_specs

        return {name: altair.LayerChart.from_dict(spec) for name, spec in figure_specs(self).items()}

    def __repr__(self) -> str:
        from whatwins.render.terminal import as_text

        return as_text(self)

    def _repr_html_(self) -> str:
        from whatwins.render.page import as_notebook_frame

        return as_notebook_frame(self)


def as_public(returned: Any) -> Any:
    """A study's record becomes the public `Result`. Anything else, such as a data frame, stays as it is."""
    if not isinstance(returned, result.Result):
        return returned
    fields: dict[str, Any] = vars(returned) | {"sections": [as_public(one) for one in returned.sections]}
    return Result(**fields)
