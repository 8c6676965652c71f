"""Reports. Their attributes are the keys of the tool's JSON, which docs/json.md lists."""

from __future__ import annotations

import json
import os
from collections.abc import Sequence
from functools import cached_property
from typing import Any, Literal

from . import _native
from ._errors import Error, warn

View = Literal["full", "folded", "summary", "source", "hot", "verdict"]


class Record(dict[str, Any]):
    """An object of a report: a dict whose keys are attributes too."""

    def __getattribute__(self, name: str) -> Any:
        # A buffer's `values` must not be hidden by the method of that name.
        return self[name] if name in self else super().__getattribute__(name)

    def __dir__(self) -> list[str]:
        return [*self, *super().__dir__()]


class Report:
    """Prints as the tool's text, and shows as its page in a notebook."""

    _height = 640  # Of the page in a notebook.

    def __init__(self, rendering: _native.Rendering) -> None:
        self._rendering = rendering
        warn(rendering.notes)

    @cached_property
    def data(self) -> Record:
        """The whole JSON document."""
        document: Record = json.loads(self.json(), object_hook=Record)
        return document

    def json(self) -> str:
        return self._rendering.json()

    def text(self, *, width: int = 100, color: bool = False) -> str:
        return self._rendering.text({"width": width, "color": color})

    def html(self) -> str:
        """A page that needs no other file."""
        return self._rendering.html() or f"<!doctype html><pre>{escape(self.text())}</pre>"

    def save(self, path: str | os.PathLike[str]) -> None:
        """As .html, .json or .txt, by the name."""
        forms = {".html": self.html, ".json": self.json, ".txt": self.text}
        form = forms.get(os.path.splitext(path)[1])
        if form is None:
            raise Error(f"{path}: expected a name that ends in {', '.join(forms)}")
        with open(path, "w", encoding="utf-8") as file:
            file.write(form())

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_") or name == "data":
            raise AttributeError(name)
        if name not in self.data:
            raise AttributeError(
                f"{type(self).__name__} has no {name}, only {', '.join(self.data)}"
            )
        return self.data[name]

    def __dir__(self) -> list[str]:
        return [*self.data, *super().__dir__()]

    def __repr__(self) -> str:
        return self.text().rstrip("\n")

    def _repr_html_(self) -> str | None:
        page = self._rendering.html()
        if not page:
            return None
        # A frame keeps the page's styles and scripts apart from the notebook's.
        style = f"width:100%;height:{self._height}px;border:0;resize:vertical"
        return f'<iframe sandbox="allow-scripts" style="{style}" srcdoc="{escape(page)}"></iframe>'


def escape(text: str) -> str:
    return text.replace("&", "&amp;").replace("<", "&lt;").replace('"', "&quot;")


class Listing(Report):
    """What `annotate` says."""

    kernels: list[Record]
    functions: list[Record]
    gpu: str
    notes: list[str]

    def text(
        self,
        *,
        width: int = 100,
        color: bool = False,
        view: View = "full",
        only: Sequence[str] = (),
    ) -> str:
        """`only` has classes of instruction, such as "ld.global"."""
        only = [only] if isinstance(only, str) else only
        return self._rendering.text({"width": width, "color": color, "view": view, "only": only})

    def __str__(self) -> str:
        return self.text().rstrip("\n")

    def __repr__(self) -> str:
        return self.text(view="verdict").rstrip("\n")


class Profile(Listing):
    """A listing with what one launch executed."""

    device: str
    time_ms: float
    output: str
    buffers: list[Record]

    @property
    def totals(self) -> Record:
        """The kernel's counters, such as `global_load_sectors`."""
        totals: Record = self.kernels[0].totals
        return totals

    @property
    def model(self) -> Record:
        """The modelled `time_us`, and what limits it."""
        if "model" not in self.kernels[0]:
            raise Error("this profile has no modelled time; give model=True")
        model: Record = self.kernels[0].model
        return model


class Check(Report):
    findings: list[Record]
    passed: bool
    device: str
    output: str


class Trace(Report):
    steps: list[Record]
    device: str


class Bench(Report):
    time_us: float
    interval_us: list[float]
    samples: int
    cache: str
    timer: str
    clock_mhz: float
    throttled: bool
    device: str
