"""A small real embedding model, as a GGUF."""

from . import converter, llama
from .layout import CACHE

MODEL_NAME = "sentence-transformers/all-MiniLM-L6-v2"
MODEL = CACHE / "embedding/all-MiniLM-L6-v2-q8_0.gguf"
DIMENSIONS = 384


def build(_folder):
    converter.convert(MODEL_NAME, MODEL, llama.SOURCE_ARCHIVE)
