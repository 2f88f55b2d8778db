"""The named recipes. `fast` and `best` are the tables of presets.toml, sized for a graph."""

import math
import tomllib
from importlib.resources import files
from typing import Any

from dglkepa.data.facts import Facts
from dglkepa.errors import InputError
from dglkepa.nn import EdgeModel
from dglkepa.nn.registry import model_class
from dglkepa.nn.translational import Translational
from dglkepa.training.ensemble import can_split
from dglkepa.training.paper import paper_settings
from dglkepa.training.recipe import Recipe, recipe_in

Settings = dict[str, Any]

RECIPES = ("fast", "best", "paper")
TABLES = tomllib.loads(files(__package__).joinpath("presets.toml").read_text("utf-8"))

_FEWEST_EPOCHS, _USUAL_EPOCHS, _MOST_EPOCHS, _ENOUGH_STEPS = 10, 50, 200, 2500
_FEW_TRIPLES, _MANY_ENTITIES = 20_000, 200_000
"""Below the first, or past the second, over 128 dimensions are not worth their cost."""
_CHECKING, _CHEAP_CHECKS, _SAVING = 0.25, 3e8, 2000
"""The checks' share of the training's distances; distances that take about a second; and those
that take as long as saving a vector."""


def make_recipe(
    name: str, facts: Facts, asked: Settings, kind: type[EdgeModel] | None = None
) -> Recipe:
    """The recipe `name` for this graph, with the settings that the user `asked` for, and with no
    race. `kind` is the class of a user's own model."""
    return entrants(name, facts, asked, kind)[0]


def entrants(
    name: str, facts: Facts, asked: Settings, kind: type[EdgeModel] | None = None
) -> list[Recipe]:
    """`make_recipe`, and then the same with each other preset that suits the model."""
    if written := recipe_in(name):
        return [written.but(**asked)]
    if name not in RECIPES:
        raise InputError(f"There is no recipe {name!r}. Give {', '.join(RECIPES)} or a .json file.")
    given = Recipe(**asked)
    kind = kind or model_class(given.model)
    if name == "paper":
        choices = [paper_settings(given, kind, facts)]
    else:
        own = _for_model(given, kind)
        presets = _presets(own.pop("presets", []), given, facts)
        size = len(facts.both_ways(facts.train)), len(facts.entities)
        choices = [_sized(TABLES["common"] | each | own, *size) for each in presets]
        if name == "best":
            choices = [_best(each, asked, kind) for each in choices]
        choices = [each | _checks(Recipe(**each | asked), facts) for each in choices]
    fixed: Settings = {"name": name} | ({"patience": None} if "epochs" in asked else {}) | asked
    return [Recipe(**each | fixed) for each in choices]


def scaled(settings: Settings, factors: Settings) -> Settings:
    """These `settings` times their `factors`. A whole number stays one."""
    products = {name: factor * settings[name] for name, factor in factors.items() if settings[name]}
    return {k: round(v) if isinstance(settings[k], int) else v for k, v in products.items()}


def is_labelled(facts: Facts) -> bool:
    """Whether validation is made for classifying. Fewer false triples are stray corrections."""
    return 0 < len(facts.valid) <= 2 * len(facts.false_valid)


def _for_model(given: Recipe, kind: type[EdgeModel]) -> Settings:
    """What the model's class, its norm, its readout and its encoder need."""
    classes = [
        each.__name__ for each in kind.__mro__[::-1] if each.__module__.startswith("dglkepa.")
    ]

    def tables(section: str) -> list[Settings]:
        return [TABLES[section][name] for name in classes if name in TABLES[section]]

    layers = [TABLES["edge_by_edge"]]
    if kind.has_fast_path():
        layers = tables("model") + tables("l1") * (given.norm == "l1")
    if kind.has_fast_path() and issubclass(kind, Translational):
        is_named = "model" in given.model_fields_set
        reads_out = is_named and kind.position_aware if given.readout is None else given.readout
        layers.append({"readout": reads_out})
        if reads_out and given.readout_form == "skip":
            layers.append(TABLES["readout"])
    if given.encoder:
        layers += tables("encoder")
    return {name: value for layer in layers for name, value in layer.items()}


def _presets(names: list[str], given: Recipe, facts: Facts) -> list[Settings]:
    """Those of `names` that suit the graph and what the user asks for."""
    if given.preset and given.preset not in names:
        choice = f"Choose from {', '.join(names)}." if names else "It has none."
        raise InputError(f"{given.preset!r} is not a preset of this model. {choice}")
    chosen = given.model_fields_set
    rules_out_blocks = given.dim % 2 or (chosen & {"diagonal", "blocks"} and not given.blocks)
    density, found = len(facts.train) / len(facts.entities), []
    for name in [given.preset] if given.preset else names:
        preset = TABLES["presets"][name] | {"preset": name}
        preset = TABLES["presets"].get(preset.pop("like", None), {}) | preset
        preset.pop("head_start", None)
        low, high = preset.pop("density", (0, math.inf))
        lacks_labels = preset.get("select_by") == "accuracy" and not is_labelled(facts)
        if rules_out_blocks and preset.get("blocks"):
            preset |= {"blocks": False, "turn": 0}
        if given.preset or (low <= density < high and not lacks_labels):
            found.append(preset)
    return found or [{}]


def _sized(settings: Settings, triples: int, entities: int) -> Settings:
    """With the sizes that follow from the graph's."""
    if triples < _FEW_TRIPLES or entities > _MANY_ENTITIES:
        settings["dim"] = min(settings["dim"], 128)
    batch = settings["batch_size"] = min(settings["batch_size"], max(128, triples // 10))
    most = min(_MOST_EPOCHS, max(_USUAL_EPOCHS, _ENOUGH_STEPS * batch // triples))
    settings["epochs"] = min(most, max(_FEWEST_EPOCHS, round(settings.pop("queries") / triples)))
    settings["validation_triples"] = min(3000, max(300, settings.pop("check_pairs") // entities))
    return settings


def _best(fast: Settings, asked: Settings, kind: type[EdgeModel]) -> Settings:
    """An ensemble of the fast model where that can be, and else a larger one."""
    given: Settings = {"circles": 1, "members": 1} | fast
    ensemble, larger = (
        given | scaled(given, TABLES["best"][way]) for way in ("ensemble", "larger")
    )
    return (
        ensemble if "dim" not in asked and can_split(kind, Recipe(**ensemble | asked)) else larger
    )


def _checks(recipe: Recipe, facts: Facts) -> Settings:
    """Fewer, where they would take long beside the training. Both are counted in distances."""
    entities, rows = len(facts.entities), len(facts.entities) + 6 * len(facts.relations)
    cost = 2 * min(recipe.validation_triples, len(facts.valid)) * entities + _SAVING * rows
    allowed = max(_CHEAP_CHECKS, _CHECKING * recipe.epochs * len(facts.train) * recipe.negatives)
    return {"checks": max(1, min(recipe.checks, int(allowed / cost)))}
