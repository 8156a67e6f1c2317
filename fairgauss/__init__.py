__version__ = "0.1.0"
import os
os.environ.setdefault("KERAS_BACKEND","jax")
