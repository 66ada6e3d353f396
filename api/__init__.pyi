from .data.errors import InputError as InputError
from .data.grammar import Grammar as Grammar
