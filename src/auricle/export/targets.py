"""The libraries that can be exported to. The command line shows them without loading any."""

from typing import Literal

Target = Literal["transformers", "peft", "ctranslate2"]
