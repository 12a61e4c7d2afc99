"""An installed kglake runs the main job from another folder, with its ontology, shapes and queries inside."""

import shutil
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parent.parent


def call(*command, **options):
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stderr
    return done.stdout


def install(requirement, site):
    """Gives the package's files."""
    flags = "--no-deps", "--no-build-isolation", "--no-compile"
    call(sys.executable, "-m", "pip", "install", *flags, "--target", site, requirement)
    return {path.relative_to(site): path.read_bytes() for path in (site / "kglake").rglob("*") if path.is_file()}


def test_the_wheel_equals_an_install_from_git_and_runs_the_main_job(tmp_path):
    clone, site = tmp_path / "clone", tmp_path / "site"
    for name in ("kglake", "ontology", "shapes", "queries", "examples"):
        shutil.copytree(ROOT / name, clone / name, ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("pyproject.toml", "README.md", ".gitignore"):
        shutil.copy(ROOT / name, clone)
    for step in ("init", "add -A", "-c user.name=test -c user.email=test@example.org commit --no-gpg-sign -m all"):
        call("git", *step.split(), cwd=clone)
    call(sys.executable, "-m", "build", "--no-isolation", cwd=clone)
    assert install(next(clone.glob("dist/*.whl")), site) == install(f"git+{clone.as_uri()}", tmp_path / "from-git")
    shutil.rmtree(clone)
    elsewhere = {"cwd": tmp_path, "env": {"PYTHONPATH": str(site)}}
    assert call(sys.executable, "-c", "import kglake; print(kglake.__file__)", **elsewhere).startswith(str(site))
    kglake = site / "bin/kglake"
    call(kglake, "example", "--json", **elsewhere)
    assert (tmp_path / "example/analytics/target/manifest.json").is_file()
    call(kglake, "ingest", ROOT / "examples/shop", "--tags", ROOT / "examples/shop-tags.csv", **elsewhere)
    assert "shop/raw/orders" in call(kglake, "query", "--name", "tagged", "--param", "tag=sales", **elsewhere)
    assert call(kglake, "query", "ASK { GRAPH ?g { kgl:Table a owl:Class } }", **elsewhere) == "true\n"
    of_pages = [*ROOT.glob("kglake/**/templates/*"), *ROOT.glob("kglake/**/static/*")]
    assert of_pages and all((site / path.relative_to(ROOT)).is_file() for path in of_pages)
    refused = subprocess.run(
        [kglake, "update", "INSERT DATA { <urn:t> a kgl:Table }"], capture_output=True, **elsewhere
    )
    assert b"kgl:path" in refused.stderr
