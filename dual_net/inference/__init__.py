"""Exported models, and running them with ONNX Runtime. Nothing here imports TensorFlow."""
