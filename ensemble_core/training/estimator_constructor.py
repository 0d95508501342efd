"""One description of a constructor call, shared by fitting and code export so that they agree."""

from dataclasses import dataclass
from importlib import import_module
from typing import Any


@dataclass(frozen=True)
class EstimatorConstructor:
    """A deferred call of the class `name` in `module` with keyword `arguments`."""

    module: str
    name: str
    arguments: dict[str, Any]  # a value may be a nested EstimatorConstructor

    def build(self) -> Any:
        """Instantiate the estimator, including any nested estimators."""
        kwargs = {
            name: value.build() if isinstance(value, EstimatorConstructor) else value
            for name, value in self.arguments.items()
        }
        return getattr(import_module(self.module), self.name)(**kwargs)

    def format_imports(self) -> list[str]:
        """Return the import statements that the source code from `repr` needs."""
        nested = [
            value for value in self.arguments.values() if isinstance(value, EstimatorConstructor)
        ]
        import_line = f"from {self.module} import {self.name}"
        return [
            import_line,
            *(line for constructor in nested for line in constructor.format_imports()),
        ]

    def __repr__(self) -> str:
        """Return the call as Python source code."""
        arguments = ", ".join(f"{name}={value!r}" for name, value in self.arguments.items())
        return f"{self.name}({arguments})"
