"""A file chooser that never sends more than its limit."""

import base64
from collections.abc import Callable
from typing import ClassVar

import param
from panel.reactive import ReactiveHTML


class Upload(ReactiveHTML):
    """Calls `on_file(content)`, with at most one byte more than `max_bytes`.

    Panel's own sends a whole file, and one that is too large for the websocket ends the visitor's session.
    """

    label = param.String()
    max_bytes = param.Integer()
    sent = param.String(doc="The time, so that the same file can be sent twice, and a data URL.")

    _template = '<label>${label} <input id="file" type="file" onchange="${script(\'send\')}"></input></label>'
    _scripts: ClassVar = {
        "send": """
            const reader = new FileReader()
            reader.onload = () => { data.sent = `${Date.now()} ${reader.result}`; file.value = "" }
            if (file.files.length) reader.readAsDataURL(file.files[0].slice(0, data.max_bytes + 1))
        """
    }

    def __init__(self, on_file: Callable[[bytes], None], *, label: str, max_bytes: int) -> None:
        super().__init__(label=label, max_bytes=max_bytes, margin=0)
        self.param.watch(lambda event: on_file(base64.b64decode(event.new.partition(",")[2])), "sent")
