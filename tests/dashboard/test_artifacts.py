def test_an_artifact_opens_on_gold_beside_predicted(dashboard, demo):
    screen = (
        dashboard(demo)
        .open_case("artifact-charge-sheet")
        .shows("record_f1 0.933", "!= abstained covering flux")
    )
    assert screen.line("!= value").endswith("!= value coke melting 1.10 t coke melting 1.4 t │")
    screen.press("G", "enter").shows("charge-sheet.v1").press("4").shows("omissions", "only diagnose")


def test_a_queue_is_watched_as_it_grows(dashboard, project):
    project.write("gold.json", [{"id": "A"}])
    project.cli("worker", "--drain")
    screen = dashboard().press("enter", "n", "F", "escape")
    project.cli("artifact", "submit", project.write("first.json", [{"id": "B"}]), "--gold", "gold.json")
    screen.shows("first@", "no worker is running")
    project.cli("worker", "--drain")
    screen.shows("✗ BLOCK", "1/1")
