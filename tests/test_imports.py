import subprocess
import sys

import grimp
import pytest


def test_no_module_imports_a_package_that_imports_it():
    """`lint-imports` forbids circles between siblings, but not those through a package's own module."""
    graph = grimp.build_graph("tui_eval", cache_dir=None)
    circles = [
        (module, imported)
        for module in graph.modules
        for imported in graph.find_modules_directly_imported_by(module)
        if module.startswith(f"{imported}.") and graph.chain_exists(imported, module)
    ]
    assert circles == []


@pytest.mark.parametrize("module", ["app", "screens.case", "screens.review"])
def test_the_first_paint_of_a_screen_does_not_wait_for_pydantic(module):
    program = f"import sys, tui_eval.dashboard.{module}; sys.exit('pydantic' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", program], check=False).returncode == 0
