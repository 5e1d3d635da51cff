"""Things that a reader should look at first, each with the option that changes it."""

import json
import shlex
from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class Notice:
    """`text` ends in a full stop. If there is an `option`, giving it `values` would do what `effect` says."""

    text: str
    effect: str = ""
    option: str = ""
    values: tuple[str, ...] = ()

    def worded(self, for_command_line: bool) -> str:
        if not self.option:
            return self.text
        if for_command_line:
            given = " ".join(f"--{self.option} {shlex.quote(value)}" for value in self.values)
        else:
            listed = list(self.values) if self.option in ("keep", "ignore") else self.values[0]
            given = f"{self.option}={json.dumps(listed, ensure_ascii=False)}"
        return f"{self.text} To {self.effect}: {given}"
