"""Sizes beyond which input is taken for a mistake and refused at once. Each is far above real use."""

PARAGRAPH_CHARACTERS = 20_000
TOKENS_AT_ONCE = 5_000_000  # The rows that are decoded together, times the most tokens that each may get.
WORKERS = 256  # Loading or captioning processes, or downloads at once.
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
