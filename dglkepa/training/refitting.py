"""Training again on other facts: a last fit on all of them, or a quick model on fewer."""

from collections.abc import Callable
from dataclasses import replace

from dglkepa.data.facts import Facts, no_triples
from dglkepa.nn.base import EdgeModel
from dglkepa.training.loop import Trainer
from dglkepa.training.progress import Check, Checkpoint
from dglkepa.training.recipe import Recipe
from dglkepa.training.stages import plan_stages
from dglkepa.training.trainers import Trainers

SHORT_FIT = 0.15
"""Its steps, as a share of those of the stage that it goes on with."""


def last_fit(
    trained: EdgeModel,
    facts: Facts,
    recipe: Recipe,
    checkpoint: Checkpoint,
    trainers: Trainers,
    should_stop: Callable[[Trainer], bool],
) -> EdgeModel | None:
    """A model of all facts, held-out ones too, unless it is stopped or diverges.

    A refit starts anew, and trains for the epochs that validation chose. A short fit goes on from
    the trained weights and the optimiser's state.
    """
    facts, progress = (
        replace(facts, train=facts.known(), valid=no_triples(), test=no_triples()),
        checkpoint.progress,
    )
    chosen: dict[str, Check] = {}
    for check in progress.history:
        if check.stage not in chosen or (check.score or 0) >= (chosen[check.stage].score or 0):
            chosen[check.stage] = check
    model = (trainers.untrained if progress.refit else trainers.copy)(trained, facts, recipe)
    stages = trainers.stages(model, facts, recipe)
    stages = stages[: 1 + max(at for at, stage in enumerate(stages) if stage.name in chosen)]
    for at, stage in enumerate(stages):
        steps = stage.steps
        if stage.name in chosen:
            steps = max(1, round(chosen[stage.name].epoch * stage.objective.steps_per_epoch))
        stages[at] = replace(stage, last_step=steps)
    start = Checkpoint()
    if not progress.refit:
        last = [stage for stage in stages if not stage.fine_tunes][-1]
        steps = max(1, round(SHORT_FIT * (last.last_step or 0)))
        # Where training cooled down to nothing, so does this, from the start.
        stages = [
            replace(
                last,
                steps=steps,
                last_step=steps,
                recipe=last.recipe.but(cool_down=bool(last.recipe.cool_down)),
            )
        ]
        start = checkpoint.optimiser_only()
    trainer = Trainer(model, stages, start)
    if any(should_stop(trainer) for _ in trainer.steps()) or trainer.progress.ending == "diverged":
        return None
    return model.cpu()


def quick_model(like: EdgeModel, facts: Facts, recipe: Recipe) -> EdgeModel:
    """One of the same kind, trained on the training triples for a third of the epochs."""
    facts = replace(facts, valid=no_triples(), test=no_triples())
    recipe = recipe.but(epochs=-(-recipe.epochs // 3), checks=1)
    model = Trainers().untrained(like, facts, recipe)
    Trainer(model, plan_stages(model, facts, recipe)).run()
    return model
