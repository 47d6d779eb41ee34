"""Maps, charts and controls that know nothing of a live run, so that any page or notebook can use them."""

import holoviews as hv
import panel as pn

# Without `inline`, a notebook fetches its scripts from the internet and is blank offline.
pn.extension(inline=True)
hv.extension("bokeh", inline=True, logo=False)
