#!/usr/bin/env python3
"""Fails if a file includes from a folder that its own may not use: see docs/architecture.md."""

import re
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]

# Each layer may use itself, those that it lists, and whatever they may use. A layer is the longest
# of these paths that a file starts with. It can list only those above it, so there is no cycle.
LAYERS = {
    "aggregators/": [],
    "scheduler/": [],
    "engine/include/": ["aggregators/", "scheduler/"],
    "engine/common/": ["engine/include/"],
    "engine/decode/": ["engine/common/"],
    "engine/encode/": ["engine/decode/"],
    "engine/bloblang/": ["engine/decode/"],
    "engine/group/": ["engine/encode/", "engine/bloblang/"],
    "engine/checkpoint/": ["engine/group/"],
    "engine/config/": ["engine/bloblang/"],
    "engine/connectors/": ["engine/checkpoint/"],
    "engine/kafka/": ["engine/connectors/"],
    "engine/pipeline/": ["engine/config/", "engine/kafka/"],
    "engine/c_api/": ["engine/common/"],
}

# The command uses the public headers, and these for its messages, descriptors and limits.
FOR_ALL_TOOLS = ("tools/", "engine/common/", "aggregators/json_text.h", "scheduler/resources.h")
# Only what reads or writes tables by itself, without an engine, may use more.
TABLE_TOOLS = ("tools/fields/", "tools/script/", "tools/input_text.", "tools/row_writer.")
FOR_TABLE_TOOLS = (
    "aggregators/",
    "scheduler/",
    "engine/decode/",
    "engine/encode/",
    "engine/config/adverity.h",
)


def may_include(file, header, usable):
    if file.startswith("tools/"):
        allowed = FOR_ALL_TOOLS + (FOR_TABLE_TOOLS if file.startswith(TABLE_TOOLS) else ())
        return "/include/weir/" in header or header.startswith(allowed)
    own, used = (
        max(filter(path.startswith, usable), key=len, default="") for path in (file, header)
    )
    return used in usable.get(own, ())


def main():
    usable = {}
    for layer, below in LAYERS.items():
        usable[layer] = {layer}.union(*(usable[each] for each in below))
    files = [
        str(path.relative_to(ROOT))
        for folder in ("aggregators", "scheduler", "engine", "tools")
        for path in (ROOT / folder).rglob("*")
        if path.suffix in (".h", ".cc")
    ]
    by_include = {file.rpartition("/include/")[2]: file for file in files}
    faults = [
        f"{file} may not include {name}"
        for file in files
        for name in re.findall(r'^#include "(.*)"', (ROOT / file).read_text(), re.MULTILINE)
        if name in by_include and not may_include(file, by_include[name], usable)
    ]
    print(*faults, f"{len(files)} files, {len(faults)} faults", sep="\n")
    return int(bool(faults) or not files)


if __name__ == "__main__":
    sys.exit(main())
