"""Which settings have an effect on an alignment. One that has none is refused."""

from collections.abc import Iterable, Iterator

from dglkepa.alignment.recipe import MTRANSE, NO_MODEL, WITHOUT_TRAINING, AlignmentRecipe
from dglkepa.errors import InputError
from dglkepa.nn import MODELS, EdgeModel, RotatE, TransE, TransEPA, TransR
from dglkepa.nn.transedge import TransEdge
from dglkepa.nn.translational import Translational


def check_applicable(recipe: AlignmentRecipe, asked: Iterable[str], has_votes: bool) -> None:
    """Refuse the first of the settings `asked` for that `recipe` would ignore."""
    for name in asked:
        for names, applies, needed in _conditions(recipe, has_votes):
            if not applies and name in names.split():
                raise InputError(
                    f"The setting {name!r} would have no effect on this alignment: it is only for "
                    f"{needed}. Leave it out."
                )


def _conditions(recipe: AlignmentRecipe, has_votes: bool) -> Iterator[tuple[str, bool, str]]:
    """Some settings, whether they apply, and what they are for."""
    yield "name warm_start readout_share select_by validation_triples", False, "link prediction"
    yield "symmetric_start circles encoder_layers fanout feature_width", False, "link prediction"
    training = AlignmentRecipe.model_fields.keys() - WITHOUT_TRAINING
    yield " ".join(training), recipe.model != NO_MODEL, "training a model, and the model is none"
    yield "vote_weight vote_columns", has_votes, "--votes"
    yield "text_model index_work one_to_one", recipe.names, "comparing names"
    yield "model_weight max_degree", recipe.propagation, "propagation"
    has_rounds = recipe.propagation and recipe.bootstrapping
    yield "rounds settled least_share", has_rounds, "propagation with bootstrapping"
    yield "bootstrap_from bootstrap_cosine bootstrap_weight", recipe.bootstrapping, "bootstrapping"

    yield "draws whole_softmax", recipe.loss == "softmax", "loss=softmax"
    yield "margin average_negatives", recipe.loss == "margin", "loss=margin"
    yield "true_limit false_limit false_weight", recipe.loss == "limit", "loss=limit"
    is_shared, is_truncated = recipe.sampling == "shared", recipe.sampling == "truncated"
    yield "frequent_share related_share whole_softmax", is_shared, "sampling=shared"
    yield "run_length hardest", is_shared, "sampling=shared"
    yield "neighbour_share", is_truncated, "sampling=truncated"
    refreshes = is_truncated or recipe.bootstrapping
    yield "refresh_epochs", refreshes, "bootstrapping or sampling=truncated"
    yield "adagrad_start", recipe.optimiser == "adagrad", "optimiser=adagrad"

    kind: type[EdgeModel] = MODELS.get(recipe.model, TransE)
    translates, is_aware = issubclass(kind, Translational), recipe.model.endswith("-pa")
    reads_out = translates and (is_aware if recipe.readout is None else recipe.readout)
    yield "transform_weight", recipe.model == MTRANSE, MTRANSE
    yield "share_relations", recipe.model != MTRANSE, f"models other than {MTRANSE}"
    yield "bias unit_length readout", translates, "translational models"
    yield "norm", translates or kind is RotatE, "translational models and rotate"
    yield "heads tokens readout_form readout_start hardest", reads_out, "a model with a readout"
    yield "diagonal blocks", issubclass(kind, TransR), "transr and transr-pa"
    yield "turn", recipe.blocks, "blocks=true"
    yield "layers own_context", issubclass(kind, TransEdge), "transedge-cc and transedge-cp"
    yield "tie", is_aware, "the -pa models"
    yield "shrink", kind is TransEPA, "transe-pa"
