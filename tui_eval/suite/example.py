"""The example workspace that comes with the package."""

from pathlib import Path


def example_folder() -> Path:
    """Inside the package once installed; in a checkout, the repository itself."""
    package = Path(__file__).resolve().parent.parent
    return package / "example" if (package / "example" / "rubrics").is_dir() else package.parent
