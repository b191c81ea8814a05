from tests.support.transcripts import call, reply

PHONE = "13800138000"


def test_lists_and_tabs_mask_what_was_declared_since(project, agent, dashboard):
    agent[f"Who has {PHONE}?"] = reply(f"Ada has {PHONE}.", call("lookup", result={"phone": PHONE}))
    project.run({"query": f"Who has {PHONE}?", "expects": {"answer": {"omits": PHONE}}})
    project.config["tools"] = {"lookup": {"fields": {"phone": "SENSITIVE"}}}
    project.write("tui-eval.yaml", project.config)
    screen = dashboard(size=(160, 50))
    screen.shows("Who has [masked:phone#1]?")
    seen = [screen.text]
    screen.open_case("c1")
    for tab in "12345":
        screen.press(tab)
        seen.append(screen.text)
    assert len(set(seen)) == 6
    assert PHONE not in "".join(seen)


def test_a_broken_config_is_mentioned(project, agent, dashboard):
    project.run({"query": "q"})
    project.write("tui-eval.yaml", "tools: [")
    dashboard().shows("Today's policy is not applied")
