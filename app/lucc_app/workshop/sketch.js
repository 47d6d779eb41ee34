// A click or tap adds a corner. Bokeh reports the second of two quick taps as a double tap, wherever it lands.
// This is no module, since those load late, and the first taps could overtake each other.
const {x, y} = cb_obj, {east, north} = corners.data
const pixels = (Math.hypot(x - east.at(-1), y - north.at(-1)) * plot.inner_width) / plot.x_range.span
if (dots.visible && !(pixels < 5)) {
  corners.data = {east: [...east, x], north: [...north, y]}
}
