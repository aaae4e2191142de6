from .ensemble import Ensemble as Ensemble
from .generator import Generator as Generator
from .policy import Policy as Policy
from .policy import Step as Step
from .settings import Decoding as Decoding
