"""Checking a Promela model."""

from .process import ROOT, run


def verify(folder, model, *defines):
    """Searches every state of `model`, a path in the tree. Returns the first fault, or None."""
    run(["spin", *(f"-D{name}" for name in defines), "-a", ROOT / model], cwd=folder)
    run("cc -DSAFETY -w -o pan pan.c", cwd=folder)
    report = run("./pan -m100000 -w22", cwd=folder, check=False, timeout=240).stdout
    assert "too small" not in report, report
    if "errors: 0" in report:
        assert "Search not completed" not in report, report
        return None
    return report.split("pan:1: ")[1].splitlines()[0]
