import json
import re
import sys
from pathlib import Path

project = json.loads(Path("project.json").read_text())
for unit in range(100_000):
    print(f"compiling {project['name']} unit {unit}")
if not re.fullmatch(r"\d+\.\d+\.\d+", project["version"]):
    sys.exit("error: the version in project.json must have three parts, like 2.0.0")
print("built")
