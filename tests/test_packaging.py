import ast
import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.graphs import VILLAGE

ROOT = Path(__file__).parent.parent
LAYERS = [
    *("cli", "experiments", "report", "api", "distributed", "alignment", "tasks"),
    *("scoring", "training", "evaluation", "storage", "sampling", "nn", "structure", "rules"),
    *("ops", "data"),
]


def run(*command, **options):
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stderr
    return done.stdout


@pytest.fixture(scope="module")
def repository(tmp_path_factory):
    """A git repository of the present sources."""
    folder = tmp_path_factory.mktemp("repository")
    shutil.copytree(
        ROOT / "dglkepa", folder / "dglkepa", ignore=shutil.ignore_patterns("__pycache__")
    )
    for name in "pyproject.toml", "README.md":
        shutil.copy(ROOT / name, folder)
    git = "git", "-C", folder, "-c", "user.name=test", "-c", "user.email=test@example.invalid"
    run(*git, "init")
    run(*git, "add", ".")
    run(*git, "commit", "--no-gpg-sign", "--message", "Sources")
    return folder


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_an_installed_copy_trains_and_predicts(source, repository, tmp_path):
    pip = sys.executable, "-m", "pip"
    package = f"git+{repository.as_uri()}"
    if source == "wheel":
        run(*pip, "wheel", "--no-deps", "--wheel-dir", tmp_path, repository)
        (package,) = tmp_path.glob("*.whl")
    site = tmp_path / "site"
    run(*pip, "install", "--no-deps", "--target", site, package)

    outside = {
        "cwd": tmp_path,
        "env": os.environ | {"PYTHONPATH": str(site), "HOME": str(tmp_path)},
    }
    found = run(sys.executable, "-c", "import dglkepa; print(dglkepa.__file__)", **outside)
    assert Path(found.strip()).is_relative_to(site)
    command = site / "bin" / "dglkepa"
    # Compiling the scorer's kernels for one of the two copies is enough.
    settings = "--epochs", 2, "--dim", 8, "--set", f"circles={int(source == 'wheel')}"
    run(command, "train", VILLAGE, "--out", "run", *settings, **outside)
    answer = run(
        command, "predict", "run", "--head", "finger", "--relation", "part_of", "--json", **outside
    )
    assert len(json.loads(answer)["predictions"]) == 10
    assert not (tmp_path / ".dgl").exists()


def test_another_python_is_told_what_to_do(tmp_path):
    shutil.copytree(ROOT / "scripts", tmp_path / "scripts")
    unsupported = os.environ | {"PYTHON": "false"}
    done = subprocess.run(
        [tmp_path / "scripts/install"], env=unsupported, capture_output=True, text=True
    )
    assert done.returncode == 2
    assert "3.11 or 3.12" in done.stderr


def test_help_loads_neither_torch_nor_dgl():
    code = "import sys, dglkepa.cli.main; print({'torch', 'dgl'} & set(sys.modules))"
    assert run(sys.executable, "-c", code).strip() == "set()"


@pytest.mark.parametrize("layer", LAYERS)
def test_imports_point_one_way(layer):
    above = {f"dglkepa.{name}" for name in LAYERS[: LAYERS.index(layer)]}
    for path in (ROOT / "dglkepa" / layer).rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_text())):
            if isinstance(node, ast.ImportFrom):
                assert ".".join(node.module.split(".")[:2]) not in above, path
