from .api import Result as Result
from .api import evaluate as evaluate
from .api import separate as separate
from .errors import InputError as InputError
from .errors import UnmingleError as UnmingleError
from .limits import Limits as Limits
