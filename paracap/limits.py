"""Sizes beyond which input is taken for a mistake and refused at once. Each is far above real use."""

PARAGRAPH_CHARACTERS = 20_000
SENTENCES = 1_000  # In a paragraph that is trained on or written.
SENTENCE_WORDS = 10_000
TOKENS_AT_ONCE = 5_000_000  # The rows that are decoded together, times the most tokens that each may get.
ROWS_FOR_AN_IMAGE = 1_000  # A beam, or the candidates of MBR.
SAMPLES = 100  # For an image in the self-critical phase.
TEMPERATURE = 1_000
LENGTH_PENALTY = 10
LAYER_WIDTH = 16_384
LAYERS = 100
WORKERS = 256  # Loading processes, or downloads at once.
RESAMPLES = 100_000
RATERS = 1_000
RATED_PARAGRAPHS = 500_000  # On all sheets together.
SCENES = 1_000_000
ID_BYTES = 400  # An id is part of an LMDB key, which holds 511.
REGIONS = 10_000
FEATURE_DIM = 65_536
IMAGE_BYTES = 256 * 2**20  # One image's features, as float32.
PIXELS = 1_000_000_000  # Width times height.
PHOTO_PIXELS = 250_000_000  # Of a photo that is to be decoded. Phones reach 200 million.
JSON_DEPTH = 64
TEXT_FILE_BYTES = 2 * 2**30  # An annotation, split or word file, unpacked.
ROWS = 20_000_000  # That a Parquet or HDF5 file declares.
RECIPE_DEPTH = 64
RECIPE_VALUES = 100_000  # With each YAML alias counted as what it stands for.
