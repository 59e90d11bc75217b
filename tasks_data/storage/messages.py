"""The fields that shards use of TensorFlow's Example and TensorProto messages.

They are declared here so that reading a task does not cost TensorFlow's import.
"""

from typing import Any

from google.protobuf import descriptor_pb2, message_factory

_Field = descriptor_pb2.FieldDescriptorProto
_SCALARS = {"bytes": _Field.TYPE_BYTES, "float": _Field.TYPE_FLOAT, "int": _Field.TYPE_INT64}

# message: {field: (number, type)}; a type in a list is repeated.
_SCHEMA: dict[str, dict[str, tuple[int, str | list[str]]]] = {
    "Example": {"features": (1, "Features")},
    "Features": {"feature": (1, ["Entry"])},
    "Entry": {"key": (1, "bytes"), "value": (2, "Feature")},
    "Feature": {"bytes_list": (1, "BytesList")},
    "BytesList": {"value": (1, ["bytes"])},
    "Tensor": {
        "dtype": (1, "int"),
        "tensor_shape": (2, "Shape"),
        "tensor_content": (4, "bytes"),
        "float_val": (5, ["float"]),
        "int_val": (7, ["int"]),
    },
    "Shape": {"dim": (2, ["Dimension"])},
    "Dimension": {"size": (1, "int")},
}


def _build() -> dict[str, Any]:
    file = descriptor_pb2.FileDescriptorProto(name="shards.proto", package="pgdl", syntax="proto3")
    for name, fields in _SCHEMA.items():
        message = file.message_type.add(name=name)
        for field_name, (number, kind) in fields.items():
            field = message.field.add(name=field_name, number=number, label=_Field.LABEL_OPTIONAL)
            if isinstance(kind, list):
                field.label, kind = _Field.LABEL_REPEATED, kind[0]
            if kind in _SCALARS:
                field.type = _SCALARS[kind]
            else:
                field.type, field.type_name = _Field.TYPE_MESSAGE, f".pgdl.{kind}"
    return dict(message_factory.GetMessages([file]))


_classes = _build()
Example = _classes["pgdl.Example"]
Tensor = _classes["pgdl.Tensor"]
