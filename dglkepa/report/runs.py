"""What the page shows of a run."""

from typing import Any

from dglkepa.api.run import Run
from dglkepa.report.curves import draw_curves
from dglkepa.report.embeddings import draw_map


def run_context(run: Run) -> dict[str, Any]:
    facts = run.facts
    split = next((split for split in ("test", "valid") if len(facts.held_out(split))), None)
    vectors = run.model.entities["embedding"].detach().cpu().numpy()
    drawing, legend = draw_map(facts, vectors)
    return {
        "about": str(run).splitlines(),
        "evaluation": split and run.evaluate(split),
        "is_typed": not facts.candidates.is_everyone,
        "curves": draw_curves(run.progress, run.state.kept, run.recipe.score_name),
        "stages": list(run.progress.epochs),
        "map": drawing,
        "legend": legend,
        "recipe": run.recipe.model_dump(),
    }
