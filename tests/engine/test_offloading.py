import anyio

from tui_eval.offloading import compute, join_the_queue


def test_the_oldest_case_finishes_its_heavy_work_before_the_next_begins():
    done = []

    async def case(name):
        join_the_queue()
        for stage in (1, 2):
            await compute(lambda stage=stage: done.append(f"{name}{stage}"), heavy=True)

    async def run():
        async with anyio.create_task_group() as group:
            for name in "abc":
                group.start_soon(case, name)

    anyio.run(run)
    assert done == ["a1", "a2", "b1", "b2", "c1", "c2"]
