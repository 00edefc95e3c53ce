"""Frozen dataclasses that hold arrays, saved as JSON beside an ``.npz`` file."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, TypeAlias, TypeVar

import numpy as np
from numpy.typing import NDArray
from pydantic import PlainSerializer, PlainValidator, SerializationInfo, TypeAdapter, ValidationInfo

T = TypeVar("T")


def _put(array: NDArray[Any], info: SerializationInfo[dict[str, NDArray[Any]]]) -> str:
    key = f"array{len(info.context)}"
    info.context[key] = array
    return key


def _get(key: str, info: ValidationInfo[dict[str, NDArray[Any]]]) -> NDArray[Any]:
    return info.context[key]


if TYPE_CHECKING:
    Array: TypeAlias = NDArray[Any]
else:
    Array = Annotated[np.ndarray, PlainValidator(_get), PlainSerializer(_put)]


def save(value: object, folder: Path) -> None:
    """Write a pool, a patient model, findings or trees into a folder of their own."""
    arrays: dict[str, Any] = {}
    text = TypeAdapter(type(value)).dump_json(value, indent=1, context=arrays)
    folder.mkdir(parents=True, exist_ok=True)
    np.savez(folder / "arrays.npz", **arrays)
    (folder / "model.json").write_bytes(text)


def load(kind: type[T], folder: Path) -> T:
    """Read back what :func:`save` wrote: ``load(NormalPool, folder)``."""
    with np.load(folder / "arrays.npz") as arrays:
        return TypeAdapter(kind).validate_json((folder / "model.json").read_bytes(), context=arrays)
