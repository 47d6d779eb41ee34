"""Maps, charts and controls that know nothing of a live run, so that any page or notebook can use them."""

import holoviews as hv
import panel as pn

# Without `inline` a notebook is blank offline, and `browser_info` fetches style sheets even with it.
pn.extension(inline=True, browser_info=False)
hv.extension("bokeh", inline=True, logo=False)
