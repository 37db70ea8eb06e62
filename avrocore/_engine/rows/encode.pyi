from typing import Any, final

from avrocore._engine.program import Binding
from avrocore._engine.rows.refusals import Refusal

@final
class Choice: ...

def refusals_of(binding: Binding, value: Any) -> list[Refusal] | None: ...
