"""The dashboard for `panel serve app`, or `panel serve app --args STUDY`. Panel runs this file for each visitor."""

import sys

from lucc_app.page import TITLE, Page, shared_loader

Page(shared_loader(*sys.argv[1:2])).servable(title=TITLE)
