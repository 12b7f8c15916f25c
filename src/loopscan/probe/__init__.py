"""The live model test: the only code that calls a model. No tool is ever run."""
