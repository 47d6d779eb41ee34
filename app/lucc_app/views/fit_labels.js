// Size class names to the plot, and widen the margin on their side to hold the longest.
export default ({glyph, names, side, lines, share}, plot) => {
  // A hidden plot has no size, and each new margin lays out the whole page again.
  if (plot.properties.inner_height.is_unset || !(plot.inner_height > 0)) {
    return
  }
  const ruler = document.createElement("canvas").getContext("2d")
  ruler.font = "100px Helvetica"
  const widestEms = Math.max(...names.map((name) => ruler.measureText(name).width)) / 100
  const fitting = Math.min(plot.inner_height / lines - 1, (share * plot.outer_width) / widestEms)
  const pixels = Math.max(9, Math.min(15, Math.floor(fitting)))
  plot.setv({[`min_border_${side}`]: Math.ceil(pixels * widestEms) + 10}, {sync: false})
  glyph.setv({text_font_size: {value: `${pixels}px`}, text_alpha: {value: 1}}, {sync: false})
}
