"""Taking a model elsewhere: as one file that plainfit reads back, or as an ONNX graph."""
