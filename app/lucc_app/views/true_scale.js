// Keep a map true to shape at any size, and its scale bar true at the latitude in view.
let previous = null

export default ({plot, bounds, aspect, northings, metres_per_unit, ground}, cause) => {
  const {x_range, y_range} = plot
  if (cause === plot) {
    const {inner_width: width, inner_height: height} = plot.properties.inner_height.is_unset ? {} : plot
    if (!(width > 0 && height > 0)) {
      return
    }
    const [left, bottom, right, top] = bounds
    const fitting = 1.02 * Math.max((right - left) / width, (top - bottom) / (height * aspect))
    // A zoomed map keeps its middle and its magnification.
    const zoomed = previous !== null && (x_range.start !== x_range.reset_start || y_range.end !== y_range.reset_end)
    const unit = zoomed ? x_range.span / previous : fitting
    const place = (range, low, high, pixels) => {
      const middle = zoomed ? (range.start + range.end) / 2 : (low + high) / 2
      range.setv({
        reset_start: (low + high) / 2 - (fitting * pixels) / 2,
        reset_end: (low + high) / 2 + (fitting * pixels) / 2,
        start: middle - (unit * pixels) / 2,
        end: middle + (unit * pixels) / 2,
      })
    }
    previous = width
    place(x_range, left, right, width)
    place(y_range, bottom, top, height * aspect)
  }
  const middle = (y_range.start + y_range.end) / 2
  const distances = northings.map((y) => Math.abs(y - middle))
  ground.setv({end: x_range.span * metres_per_unit[distances.indexOf(Math.min(...distances))]}, {sync: false})
}
