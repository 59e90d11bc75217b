"""Lists the code and the arguments that entries will be able to read."""

import json
from collections import defaultdict
from collections.abc import Iterator

from tasks_data.base.errors import listing
from tasks_data.models.factory_config import FactoryConfig
from tasks_data.storage.code import Code


class Disclosure:
    """Collects the values that each argument of each factory takes."""

    def __init__(self) -> None:
        self._values: dict[str, dict[str, dict[str, None]]] = {}

    def add(self, config: FactoryConfig) -> None:
        values = self._values.setdefault(config.factory, defaultdict(dict))
        arguments = dict(config.arguments)
        if config.factory == "transformers" and isinstance(inner := arguments.pop("config"), dict):
            arguments |= inner
        for name, value in arguments.items():
            values[name][json.dumps(value, ensure_ascii=False)] = None

    def lines(self, code: Code) -> Iterator[str]:
        yield "This task is for PyTorch entries only. They can read:"
        for name, content in code.items():
            yield f"  {name}, with its comments ({len(content.splitlines()):,} lines)"
        for factory, values in self._values.items():
            yield f"  the arguments of {factory}{':' if values else ', which has none'}"
            for name, seen in values.items():
                yield f"    {name}: {listing(seen)}"
