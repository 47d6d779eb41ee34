// Size class names to the plot's height, and widen the margin on their side to hold the longest.
export default ({glyph, names, side, lines}, plot) => {
  const pixels = Math.max(9, Math.min(15, Math.floor(plot.inner_height / lines) - 1))
  const ruler = document.createElement("canvas").getContext("2d")
  ruler.font = `${pixels}px Helvetica`
  const widest = Math.max(...names.map((name) => ruler.measureText(name).width))
  glyph.setv({text_font_size: {value: `${pixels}px`}}, {sync: false})
  plot.setv({[`min_border_${side}`]: Math.ceil(widest) + 10}, {sync: false})
}
