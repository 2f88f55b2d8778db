"""Models, each written as one DGL edge function."""

from dglkepa.nn.base import EdgeModel, EntityField, Fields
from dglkepa.nn.options import ModelOptions
from dglkepa.nn.readout import AttentionReadout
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
}

__all__ = [
    "MODELS",
    "AttentionReadout",
    "EdgeModel",
    "EntityField",
    "Fields",
    "ModelOptions",
    "TransD",
    "TransDPA",
    "TransE",
    "TransEPA",
    "TransEdgeCC",
    "TransEdgeCP",
    "TransH",
    "TransHPA",
    "TransR",
    "TransRPA",
]
