"""The dashboard for `panel serve app`. Panel runs this file for each visitor, with `--args STUDY [METHOD]`."""

import sys

from lucc_app.serving.page import TITLE, Page, loading

Page(loading(*sys.argv[1:3])).servable(title=TITLE)
