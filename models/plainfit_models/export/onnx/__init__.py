"""A model as an ONNX graph in double precision. Importing these modules loads `onnx`."""
