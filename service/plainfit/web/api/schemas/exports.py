"""What requests to export and import a model may hold."""

from marshmallow import Schema

from plainfit.web.api.kinds import choice, name


class Export(Schema):
    format = choice("The kind of file.", ("plainfit", "onnx"), load_default="plainfit")


class Import(Schema):
    name = name("The model's. By default it is the one that it had.")
