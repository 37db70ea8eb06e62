"""Folders of files, local or remote."""

import posixpath

import fsspec
from support.kit import dump, record


def part(*numbers, **options):
    return dump(record("Tick", n="long"), [{"n": n} for n in numbers], **options)


class Lake:
    def __init__(self, root, **options):
        self.root = str(root)
        self.filesystem, self.path = fsspec.url_to_fs(self.root, **options)

    def save(self, files):
        for name, data in files.items():
            self.filesystem.makedirs(posixpath.dirname(f"{self.path}/{name}"), exist_ok=True)
            self.filesystem.pipe_file(f"{self.path}/{name}", data)
        return self.root

    def names(self):
        self.filesystem.invalidate_cache()
        return [one[len(self.path) + 1 :] for one in self.filesystem.find(self.path)]
