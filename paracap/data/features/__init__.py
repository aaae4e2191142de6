"""Region features in the layouts that researchers have. All are streamed, and none is unpickled."""

from paracap.data.features.checks import check_regions
from paracap.data.features.reading import FeatureFiles, is_feature_file, read_features
from paracap.data.features.source import RegionSource

__all__ = ["FeatureFiles", "RegionSource", "check_regions", "is_feature_file", "read_features"]
