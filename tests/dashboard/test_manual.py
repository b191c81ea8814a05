import re

import pytest

from scripts.screenshots import DOCS


@pytest.mark.parametrize("name", ["dashboard", "diff", "judges", "monitor"])
def test_the_manuals_images_fetch_nothing(name):
    svg = (DOCS / "images" / f"{name}.svg").read_text("utf-8")
    # An address that the pictured screen shows is only text.
    markup = re.sub(r">[^<]*</text>", "></text>", svg)
    assert set(re.findall(r"https?://[^\"\s]*", markup)) == {"http://www.w3.org/2000/svg"}
