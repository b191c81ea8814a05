import re

from scripts.screenshots import DOCS, MANUAL, with_current_keys


def test_the_manual_lists_the_current_keys():
    manual = MANUAL.read_text("utf-8")
    assert "| Where | Key |" in manual
    assert manual == with_current_keys(manual), "run scripts/screenshots.py --keys"


def test_its_images_exist_and_fetch_nothing():
    names = re.findall(r"\]\((images/.*?)\)", MANUAL.read_text("utf-8"))
    assert "images/dashboard.svg" in names
    for name in names:
        svg = (DOCS / name).read_text("utf-8")
        # An address that the pictured screen shows is only text.
        markup = re.sub(r">[^<]*</text>", "></text>", svg)
        assert re.findall(r"https?://[^\"\s]*", markup) == ["http://www.w3.org/2000/svg"]
