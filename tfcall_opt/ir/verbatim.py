"""Input that is kept as text, because it holds custom syntax that we do not know.

It is one operation of a module, with unknown effects. Its attributes are `text`, `culprit` (the op whose
syntax is unknown) and `mentions` (every symbol in the text), and for a function also its name and type.
"""

from tfcall_opt.ir.dialect import Dialect
from tfcall_opt.ir.opinfo import OpInfo

VERBATIM = OpInfo("verbatim text", Dialect("verbatim"), None)
