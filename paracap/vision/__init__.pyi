from .extractor import Extractor as Extractor
from .image_text import ImageTextEncoder as ImageTextEncoder
from .photos import open_photo as open_photo
from .source import PhotoFiles as PhotoFiles

DEFAULT_ENCODER: str
DEFAULT_EXTRACTOR: str
DEFAULT_REGIONS: int
