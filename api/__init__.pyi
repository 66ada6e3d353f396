from .agents.policy import load_policy as load_policy
from .data.errors import InputError as InputError
from .data.grammar import Grammar as Grammar
from .data.grammar_files import read_grammar as read_grammar
