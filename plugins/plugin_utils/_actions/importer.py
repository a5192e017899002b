"""Runs on the host, as the first of the collection's files in a module's zip, and halves the time spent compiling.

zipimport compiles every source twice: the first time only to learn its name.
"""

from __future__ import annotations

import sys
from zipimport import zipimporter


class SourceImporter(zipimporter):
    def get_filename(self, fullname: str) -> str:
        ending = "/__init__.py" if self.is_package(fullname) else ".py"
        return f"{self.archive}/{self.prefix}{fullname.rpartition('.')[2]}{ending}"


if __name__ == "ansible_collections":
    sys.path_hooks.insert(0, SourceImporter)
