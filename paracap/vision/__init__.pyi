from .extractor import Extractor as Extractor
from .photos import open_photo as open_photo
from .source import PhotoFiles as PhotoFiles

DEFAULT_EXTRACTOR: str
DEFAULT_REGIONS: int
