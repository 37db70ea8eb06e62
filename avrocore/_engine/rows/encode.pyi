from typing import Any

from avrocore._engine.program import Binding
from avrocore._engine.rows.refusals import Refusal

def refusals_of(binding: Binding, value: Any) -> list[Refusal]: ...
