"""What the page shows of a run."""

from typing import Any

from dglkepa.api.run import Run
from dglkepa.evaluation.metrics import STRUCTURES
from dglkepa.report.curves import draw_calibration, draw_curves
from dglkepa.report.embeddings import draw_map
from dglkepa.report.review import Review, review_of_facts
from dglkepa.scoring.calibration import calibration_error
from dglkepa.tasks.trust import against_degrees, tested_probabilities
from dglkepa.training.progress import stage_title

_MOST_QUERIES = 2000


def run_context(run: Run, top: int) -> dict[str, Any]:
    facts = run.facts
    split = next((split for split in ("test", "valid") if len(facts.held_out(split))), None)
    vectors = run.model.entities["embedding"].detach().cpu().numpy()
    drawing, legend = draw_map(facts, vectors)
    evaluation = run.evaluate(split) if split else None
    shown = {
        "evaluation": evaluation,
        "structures": STRUCTURES,
        "trust": evaluation and against_degrees(evaluation, facts, facts.index(facts.train)),
        "calibration": _calibration(run) if split == "test" and run.recipe.circles else None,
        "is_typed": not facts.candidates.is_everyone,
        "curves": draw_curves(run.progress, run.state.kept, run.recipe.score_name),
        "stages": list(map(stage_title, run.progress.epochs)),
        "map": drawing,
        "legend": legend,
        "recipe": run.recipe.model_dump(),
    }
    return {"about": " ".join(str(run).splitlines()), "run": shown, "review": _review(run, top)}


def _calibration(run: Run) -> dict[str, Any] | None:
    chances, true = tested_probabilities(run.scorers.measured, _MOST_QUERIES)
    if not len(chances):
        return None
    return {"plot": draw_calibration(chances, true), "error": calibration_error(chances, true)}


def _review(run: Run, top: int) -> Review:
    if not (top and run.recipe.circles and run.scorers.learnt.known_triples):
        return Review()
    return review_of_facts(run.missing(top, explain=True), run.doubtful(top, explain=True))
