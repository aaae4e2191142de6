"""The demo's data: drawn scenes, true paragraphs about them, and region features from their pixels."""

from paracap.data.scenes.files import SceneFiles, write_scenes
from paracap.data.scenes.pixels import find_regions
from paracap.data.scenes.scene import Scene, Shape

__all__ = ["Scene", "SceneFiles", "Shape", "find_regions", "write_scenes"]
