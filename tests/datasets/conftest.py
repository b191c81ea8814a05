import json

import pytest


class Gold:
    """A dataset in the folder `gold`, driven through the command line."""

    def __init__(self, project):
        project.config = None
        self.project, self.folder = project, project.root / "gold"

    def build(self, source, *flags, name="source.csv"):
        if isinstance(source, list):
            source, name = "".join(json.dumps(entry) + "\n" for entry in source), "source.jsonl"
        self.project.write(name, source if isinstance(source, bytes) else source.encode())
        return self.project.cli("dataset", "build", name, "--output", "gold", *flags)

    def verify(self, folder="gold"):
        return self.project.cli("dataset", "verify", folder)

    def cases(self, version="v1"):
        return [
            json.loads(line) for line in (self.folder / version / "cases.jsonl").read_bytes().splitlines()
        ]

    def edit(self, name, old, new):
        data = (self.folder / name).read_bytes()
        assert old.encode() in data
        (self.folder / name).write_bytes(data.replace(old.encode(), new.encode(), 1))

    def decide(self, decision):
        self.edit("review.json", '"decision": ""', f'"decision": {json.dumps(decision)}')

    def files(self):
        return {path: path.read_bytes() for path in self.folder.rglob("*") if path.is_file()}


@pytest.fixture
def gold(project):
    return Gold(project)
