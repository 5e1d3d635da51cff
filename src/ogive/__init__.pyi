from .core.errors import DataError as DataError
from .core.errors import FormulaError as FormulaError
from .core.errors import ModelError as ModelError
from .core.errors import OgiveError as OgiveError
from .core.errors import OgiveWarning as OgiveWarning
from .data.reading.read import read as read
