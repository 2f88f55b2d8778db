"""The models by name."""

from dglkepa.errors import InputError
from dglkepa.nn.base import EdgeModel
from dglkepa.nn.complex import ComplEx
from dglkepa.nn.conve import ConvE
from dglkepa.nn.distmult import DistMult
from dglkepa.nn.hole import HolE
from dglkepa.nn.kg2e import KG2E
from dglkepa.nn.rotate import RotatE
from dglkepa.nn.transd import TransD, TransDPA
from dglkepa.nn.transe import TransE, TransEPA
from dglkepa.nn.transedge import TransEdgeCC, TransEdgeCP
from dglkepa.nn.transh import TransH, TransHPA
from dglkepa.nn.transr import TransR, TransRPA

MODELS: dict[str, type[EdgeModel]] = {
    "transe": TransE,
    "transh": TransH,
    "transr": TransR,
    "transd": TransD,
    "transe-pa": TransEPA,
    "transh-pa": TransHPA,
    "transr-pa": TransRPA,
    "transd-pa": TransDPA,
    "transedge-cc": TransEdgeCC,
    "transedge-cp": TransEdgeCP,
    "distmult": DistMult,
    "complex": ComplEx,
    "hole": HolE,
    "kg2e": KG2E,
    "conve": ConvE,
    "rotate": RotatE,
}
CUSTOM = "custom:"
"""Before its class's name, in the name of a user's model. Nothing is ever imported by that name."""


def model_class(model: str | type[EdgeModel]) -> type[EdgeModel]:
    if isinstance(model, str):
        if model.startswith(CUSTOM):
            name = model.removeprefix(CUSTOM)
            raise InputError(
                f"{name!r} is a user's own model, whose code a run does not hold. Pass its class "
                "as `model`, to Run.load or fit, in Python."
            )
        if model.lower() not in MODELS:
            raise InputError(f"There is no model {model!r}. Choose from {', '.join(MODELS)}.")
        return MODELS[model.lower()]
    if not (isinstance(model, type) and issubclass(model, EdgeModel)):
        found = model.__name__ if isinstance(model, type) else f"a {type(model).__name__} object"
        raise InputError(f"A model is a name or a subclass of EdgeModel itself, not {found}.")
    return model


def model_name(kind: type[EdgeModel]) -> str:
    return next((name for name, known in MODELS.items() if known is kind), CUSTOM + kind.__name__)
