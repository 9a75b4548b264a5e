"""Finding plugins and their models. No plugin's code runs until it is first used."""

import hashlib
import importlib.machinery
import importlib.util
import shutil
import sys
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from importlib import import_module
from importlib.metadata import entry_points
from pathlib import Path
from types import ModuleType

from thyroview.analysis.card import CARD_FILE, LabelKind, ModelCard, read_card
from thyroview.analysis.errors import ModelError, PluginError, one_line
from thyroview.analysis.manifest import Manifest, read_manifest
from thyroview.analysis.model import Model, load_model
from thyroview.analysis.request import Request
from thyroview.home import user_folder

ENTRY_POINT_GROUP = "thyroview.plugins"
_USER_PREFIX = "thyroview_user_plugin_"
DEFAULT_PLUGINS = {"US": "nodule-us", "CT": "nodule-ct"}


@dataclass(frozen=True)
class Plugin:
    manifest: Manifest
    folder: Path
    package: str
    """The name under which it is imported."""

    @property
    def name(self) -> str:
        return self.manifest.name

    @property
    def shipped_model(self) -> Path | None:
        folder = self.folder / "model"
        return folder if (folder / CARD_FILE).is_file() else None

    def module(self, name: str) -> ModuleType:
        """Import one of the package's modules: "plugin", or a recipe."""
        if self.package.startswith(_USER_PREFIX) and self.package not in sys.modules:
            spec = importlib.machinery.ModuleSpec(self.package, None, is_package=True)
            spec.submodule_search_locations = [str(self.folder)]
            sys.modules[self.package] = importlib.util.module_from_spec(spec)
        return import_module(f"{self.package}.{name}")

    def analyzer(self) -> Callable[[Request, Model], object]:
        """Return the `analyze` function of the package's plugin.py."""
        try:
            function: Callable[[Request, Model], object] = self.module("plugin").analyze
        except (Exception, SystemExit) as error:
            raise PluginError(f"the plugin {self.name} is broken: {one_line(error)}") from error
        return function

    def model(self, choice: str | Path | None = None) -> Model:
        """Load a model folder, an installed model by its folder's name, or by default the shipped one."""
        folder = model_folder(choice) if choice else self.shipped_model
        if folder:
            model = load_model(folder, self.shipped_model)
            if model.card.plugin != self.name:
                raise ModelError(f"{model.card.name} is a model for {model.card.plugin}, not for {self.name}")
            return model
        if not (classes := self.manifest.classes):
            raise ModelError(f"{self.name} comes without a model: name one with --model, or install one")
        return Model(
            ModelCard(plugin=self.name, name=self.manifest.title, classes=classes, label_kind=LabelKind.NONE)
        )


@dataclass(frozen=True)
class Broken:
    """A plugin or model that cannot be used, and why."""

    name: str
    error: str


@dataclass(frozen=True)
class Catalogue:
    plugins: dict[str, Plugin]
    broken: tuple[Broken, ...]


@dataclass(frozen=True)
class InstalledModel:
    folder: Path
    card: ModelCard


def plugins_folder() -> Path:
    return user_folder() / "plugins"


def models_folder() -> Path:
    return user_folder() / "models"


def _subfolders(folder: Path) -> list[Path]:
    found = sorted(folder.iterdir()) if folder.is_dir() else []
    return [path for path in found if path.is_dir() and not path.name.startswith((".", "__"))]


@cache
def _packaged() -> tuple[Plugin | Broken, ...]:
    """The plugins of installed packages, the bundled ones first so that nothing takes their names."""
    found: list[Plugin | Broken] = []
    entries = dict.fromkeys((entry.name, entry.value) for entry in entry_points(group=ENTRY_POINT_GROUP))
    for name, package in sorted(entries, key=lambda entry: not entry[1].startswith("thyroview_plugins.")):
        try:
            spec = importlib.util.find_spec(package)
            if spec is None or not spec.submodule_search_locations:
                raise PluginError(f"there is no package {package}")
            folder = Path(next(iter(spec.submodule_search_locations)))
            found.append(Plugin(read_manifest(folder), folder, package))
        except (Exception, SystemExit) as error:  # Finding a package runs its parents' code.
            found.append(Broken(name, one_line(error)))
    return tuple(found)


def _from_user_folder(folder: Path) -> Plugin | Broken:
    try:
        package = _USER_PREFIX + hashlib.sha256(bytes(folder)).hexdigest()[:12]
        return Plugin(read_manifest(folder), folder, package)
    except PluginError as error:
        return Broken(folder.name, str(error))


def discover() -> Catalogue:
    """List the plugins of installed packages, then those in the user's folder."""
    plugins: dict[str, Plugin] = {}
    broken = []
    for found in (*_packaged(), *map(_from_user_folder, _subfolders(plugins_folder()))):
        if isinstance(found, Broken):
            broken.append(found)
        elif found.name in plugins:
            broken.append(Broken(found.folder.name, f"another plugin already has the name {found.name}"))
        else:
            plugins[found.name] = found
    return Catalogue(plugins, tuple(broken))


def find_plugin(name: str) -> Plugin:
    catalogue = discover()
    if name in catalogue.plugins:
        return catalogue.plugins[name]
    for broken in catalogue.broken:
        if broken.name.replace("_", "-") == name.replace("_", "-"):
            raise PluginError(f"the plugin {name} is broken: {broken.error}")
    raise PluginError(f"there is no plugin {name!r}; there are: {', '.join(catalogue.plugins)}")


def find_recipe(name: str) -> tuple[Plugin, str]:
    """Return the plugin that has this recipe, and the recipe's module name for `Plugin.module`."""
    recipes = {
        recipe: (plugin, module)
        for plugin in reversed(discover().plugins.values())
        for recipe, module in plugin.manifest.recipes.items()
    }
    if name not in recipes:
        raise PluginError(f"there is no recipe {name!r}; there are: {', '.join(sorted(recipes))}")
    return recipes[name]


def model_folder(choice: str | Path) -> Path:
    """Return the folder that a path or an installed model's name stands for."""
    path = Path(choice)
    installed = models_folder() / path
    return installed if not path.exists() and installed.is_dir() else path


def installed_models() -> tuple[list[InstalledModel], list[Broken]]:
    """List the models in the user's folder. Each one's `card.plugin` says what runs it."""
    models, broken = [], []
    for folder in _subfolders(models_folder()):
        try:
            models.append(InstalledModel(folder, read_card(folder)))
        except ModelError as error:
            broken.append(Broken(folder.name, str(error)))
    return models, broken


def install_model(source: Path) -> InstalledModel:
    """Check a model and copy its card and networks into the user's folder, never over another model."""
    model = find_plugin(read_card(source).plugin).model(source)
    models_folder().mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory(dir=models_folder(), prefix=".") as scratch:
        draft = Path(scratch) / "model"
        draft.mkdir()
        shutil.copyfile(source / CARD_FILE, draft / CARD_FILE)
        for name in model.card.networks:
            content = model.network_bytes(name)
            if (source / f"{name}.onnx").is_file():
                (draft / f"{name}.onnx").write_bytes(content)
        stem = source.resolve().name.lstrip("._") or "model"
        target, number = models_folder() / stem, 1
        while target.exists():
            number += 1
            target = models_folder() / f"{stem}-{number}"
        draft.rename(target)
    return InstalledModel(target, model.card)
