"""The example workspace that comes with the package."""

from pathlib import Path


def example_folder() -> Path:
    """Return the example workspace: a folder of the installed package, or the repository in a checkout."""
    package = Path(__file__).resolve().parent.parent
    return package / "example" if (package / "example" / "rubrics").is_dir() else package.parent
