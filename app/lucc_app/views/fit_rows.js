// Size the names of rows to the height that each has.
export default ({axis}, plot) => {
  if (!(plot.inner_height > 0)) {
    return
  }
  const largest = plot.inner_width > 420 ? 14 : 12
  const pixels = Math.max(8, Math.min(largest, Math.floor(plot.inner_height / axis.ticker.ticks.length) - 2))
  axis.setv({major_label_text_font_size: `${pixels}px`}, {sync: false})
}
