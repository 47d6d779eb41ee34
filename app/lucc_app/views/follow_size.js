// Bokeh misses a plot's new size when a neighbour grows inside a parent that does not, and draws it clipped.
let observer = null

export default (_args, plot, _data, {index}) => {
  const view = index.find_one(plot)
  if (view != null && observer == null) {
    observer = new ResizeObserver(() => {
      const {width, height} = view.layout.bbox
      if (view.is_displayed && (width != view.bbox.width || height != view.bbox.height)) {
        view.compute_layout()
      }
    })
    observer.observe(view.el)
  }
}
