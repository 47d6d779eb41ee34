// A click or tap adds a corner. Bokeh reports the second of two quick taps as a double tap, wherever it lands.
export default ({corners, dots, plot}, {x, y}) => {
  const {east, north} = corners.data
  const pixels = (Math.hypot(x - east.at(-1), y - north.at(-1)) * plot.inner_width) / plot.x_range.span
  if (dots.visible && !(pixels < 5)) {
    corners.data = {east: [...east, x], north: [...north, y]}
  }
}
