TASKS = "/api/v1/agent/tasks"
BODY = {"caseId": "c", "objective": "Assign it", "businessContext": {"queueCode": "SALES"}}


def bearer(scope):
    return {"Authorization": f"Bearer practice-{scope}-token"}


def create(http, key, body=BODY, scope="create"):
    return http.post(TASKS, json=body, headers={"Idempotency-Key": key, **bearer(scope)})


def test_creation_is_idempotent(http):
    first, again = create(http, "same-key").json(), create(http, "same-key").json()
    assert (first["duplicate"], again["duplicate"], again["taskId"]) == (False, True, first["taskId"])
    assert create(http, "same-key", BODY | {"objective": "Other"}).status_code == 409


def test_each_step_needs_its_own_scope_and_an_action_waits_for_confirmation(http):
    assert create(http, "scoped-key", scope="run").status_code == 403
    task = f"{TASKS}/{create(http, 'scoped-key').json()['taskId']}"
    assert http.post(f"{task}/confirmation", headers=bearer("confirm")).status_code == 409
    assert http.post(f"{task}/runs", headers=bearer("run")).json()["status"] == "WAITING_CONFIRMATION"
    assert [http.post(f"{task}/confirmation", headers=each).status_code for each in ({}, bearer("run"))] == [
        403,
        403,
    ]
    assert http.post(f"{task}/confirmation", headers=bearer("confirm")).json()["status"] == "COMPLETED"
