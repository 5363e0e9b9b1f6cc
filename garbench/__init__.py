"""A benchmark suite for generators that learn from people's preferences.

The names below are the whole public API. They load on first use, so that `garbench --help`
does not wait for torch.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from garbench.api import run as run
    from garbench.authoring.contract import check_method as check_method
    from garbench.equilibrium import equilibrium_shares as equilibrium_shares
    from garbench.errors import InputError as InputError
    from garbench.errors import warn as warn
    from garbench.gan.average import Average as Average
    from garbench.gan.base import Gan as Gan
    from garbench.gan.plain import PlainGan as PlainGan
    from garbench.image_files import find_images as find_images
    from garbench.image_files import read_images as read_images
    from garbench.images import Shape as Shape
    from garbench.images import to_float as to_float
    from garbench.images import to_uint8 as to_uint8
    from garbench.interfaces.backbone import Backbone as Backbone
    from garbench.interfaces.backbone import Critic as Critic
    from garbench.interfaces.backbone import Generator as Generator
    from garbench.interfaces.corpus import Attribute as Attribute
    from garbench.interfaces.corpus import Corpus as Corpus
    from garbench.interfaces.corpus import Part as Part
    from garbench.interfaces.dataset import Dataset as Dataset
    from garbench.interfaces.dataset import Description as Description
    from garbench.interfaces.dataset import Download as Download
    from garbench.interfaces.dataset import Location as Location
    from garbench.interfaces.defaults import Conventions as Conventions
    from garbench.interfaces.defaults import Defaults as Defaults
    from garbench.interfaces.encoder import Encoder as Encoder
    from garbench.interfaces.hooks import hookimpl as hookimpl
    from garbench.interfaces.lists import Lists as Lists
    from garbench.interfaces.method import Method as Method
    from garbench.interfaces.metric import Evaluation as Evaluation
    from garbench.interfaces.metric import Metric as Metric
    from garbench.interfaces.metric import Setting as Setting
    from garbench.interfaces.options import Options as Options
    from garbench.interfaces.options import Search as Search
    from garbench.interfaces.plugin import Preset as Preset
    from garbench.interfaces.preferences import PreferenceSource as PreferenceSource
    from garbench.interfaces.ranker import Evidence as Evidence
    from garbench.interfaces.ranker import Ranker as Ranker
    from garbench.interfaces.ranker import Subject as Subject
    from garbench.interfaces.task import Batch as Batch
    from garbench.interfaces.task import Task as Task
    from garbench.sampler import Sampler as Sampler
    from garbench.sampler import load as load

_EXPORTS = {
    "api": ("run",),
    "authoring.contract": ("check_method",),
    "equilibrium": ("equilibrium_shares",),
    "errors": ("InputError", "warn"),
    "gan.average": ("Average",),
    "gan.base": ("Gan",),
    "gan.plain": ("PlainGan",),
    "image_files": ("find_images", "read_images"),
    "images": ("Shape", "to_float", "to_uint8"),
    "interfaces.backbone": ("Backbone", "Critic", "Generator"),
    "interfaces.corpus": ("Attribute", "Corpus", "Part"),
    "interfaces.dataset": ("Dataset", "Description", "Download", "Location"),
    "interfaces.defaults": ("Conventions", "Defaults"),
    "interfaces.encoder": ("Encoder",),
    "interfaces.hooks": ("hookimpl",),
    "interfaces.lists": ("Lists",),
    "interfaces.method": ("Method",),
    "interfaces.metric": ("Evaluation", "Metric", "Setting"),
    "interfaces.options": ("Options", "Search"),
    "interfaces.plugin": ("Preset",),
    "interfaces.preferences": ("PreferenceSource",),
    "interfaces.ranker": ("Evidence", "Ranker", "Subject"),
    "interfaces.task": ("Batch", "Task"),
    "sampler": ("Sampler", "load"),
}
_MODULE_OF = {name: module for module, names in _EXPORTS.items() for name in names}

if not TYPE_CHECKING:
    __all__ = sorted(_MODULE_OF)

    def __getattr__(name: str) -> Any:
        if name not in _MODULE_OF:
            raise AttributeError(f"module 'garbench' has no attribute {name!r}")
        return getattr(import_module(f"garbench.{_MODULE_OF[name]}"), name)

    def __dir__() -> list[str]:
        return __all__
