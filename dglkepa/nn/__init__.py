"""Models, each written as one DGL edge function, and the layers that put them in a GNN."""

from dglkepa.nn.base import EdgeModel
from dglkepa.nn.bilinear import Bilinear
from dglkepa.nn.complex import ComplEx
from dglkepa.nn.contract import check_model
from dglkepa.nn.conv import EdgeModelConv
from dglkepa.nn.conve import ConvE
from dglkepa.nn.decoder import Decoder
from dglkepa.nn.distmult import DistMult
from dglkepa.nn.fields import EntityField, Fields
from dglkepa.nn.hole import HolE
from dglkepa.nn.kg2e import KG2E
from dglkepa.nn.options import ModelOptions
from dglkepa.nn.readout import AttentionReadout, LinearReadout
from dglkepa.nn.registry import MODELS
from dglkepa.nn.rotate import RotatE
from dglkepa.nn.transd import TransD, TransDPA
from dglkepa.nn.transe import TransE, TransEPA
from dglkepa.nn.transedge import TransEdgeCC, TransEdgeCP
from dglkepa.nn.transh import TransH, TransHPA
from dglkepa.nn.transr import TransR, TransRPA
from dglkepa.nn.transx import TransX

__all__ = [
    "KG2E",
    "MODELS",
    "AttentionReadout",
    "Bilinear",
    "ComplEx",
    "ConvE",
    "Decoder",
    "DistMult",
    "EdgeModel",
    "EdgeModelConv",
    "EntityField",
    "Fields",
    "HolE",
    "LinearReadout",
    "ModelOptions",
    "RotatE",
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
    "TransX",
    "check_model",
]
