import json

from tests.support.server import chat, in_turn


def test_the_demos_simulated_user_has_its_own_cost(dashboard, demo):
    dashboard(demo).press("dollar_sign").shows("(the simulated user)", "SIMULATOR")


def test_the_judges_tab_shows_why_the_user_was_blamed(dashboard, project, gateway, server):
    metric = {"reason": "It asked about the weather.", "grade": "BAD", "evidenceRefs": ["brief"]}
    server.routes["/judge"] = chat(json.dumps({"schemaVersion": "1", "metrics": {"keptToBrief": metric}}))
    server.routes["/user"] = in_turn(chat('{"message": "Sunny?", "done": false}'), chat('{"done": true}'))
    project.config["targets"]["agent"]["sandbox"] = True
    project.config["judges"] = {
        "one": {"type": "openai_chat", "base_url": f"{server.url}/judge", "model": "m"}
    }
    project.config["simulator"] = {"type": "openai_chat", "base_url": f"{server.url}/user", "model": "m"}
    project.run({"input": {"user": {"goal": "Get a refund."}}, "expects": {"tools": ["refund"]}})
    screen = dashboard().open_case("c1").shows("Did the simulated user keep to its brief?")
    screen.shows("Sunny?", "keptToBrief", "It asked about the weather.")
    screen.press("2").shows("Simulated ▎Sunny?")
