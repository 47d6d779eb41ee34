// The body of a script of `Table`. Cells become text nodes, so no name can be read as markup.
const [head, rows, sortable] = data.content
const make = (tag, properties = {}, ...children) => {
  const element = Object.assign(document.createElement(tag), properties)
  element.append(...children)
  return element
}
const cell = ([kind, text, value, marked], row, column) => {
  const act = (entry) => { data.action = [row, column, entry, Date.now()] }
  const place = {id: `cell-${row}-${column}`, ariaLabel: value}
  let content = text
  if (kind == "button") {
    // The second half of a double click would land on the row that has moved up.
    content = make("button", {...place, onclick: (click) => click.detail < 2 && act(value)}, text)
  } else if (kind == "input") {
    content = make("input", {...place, inputMode: "decimal", defaultValue: text, onchange: () => act(content.value)})
  }
  return make(column ? "td" : "th", {className: `${kind} ${marked ? "marked" : ""}`, scope: "row"}, content)
}
const draw = () => {
  const [by, way] = state.order?.[0] < head.length ? state.order : [-1, 0]
  const key = (row) => rows[row][by][2] ?? rows[row][by][1]
  const order = rows.map((_, row) => row)
  if (way) {
    order.sort((a, b) => way * (key(a).localeCompare?.(key(b), "en", {numeric: true}) ?? key(a) - key(b)))
  }
  const headings = head.map((text, column) => {
    const numeric = ["number", "input"].includes(rows[0]?.[column][0])
    const sort = () => {
      state.order = [column, column == by ? -way : numeric ? -1 : 1]
      draw()
    }
    const ariaSort = column != by ? null : way > 0 ? "ascending" : "descending"
    const content = sortable && text ? make("button", {id: `head-${column}`, onclick: sort}, text) : text
    return make("th", {className: numeric ? "number" : "", scope: "col", ariaSort}, content)
  })
  const lines = order.map((row) => make("tr", {}, ...rows[row].map((entry, column) => cell(entry, row, column))))
  // The answer to one edit often arrives while the next is being typed.
  const root = sheet.getRootNode(), active = root.activeElement
  const typed = active?.value !== active?.defaultValue && data.action[2] !== active.value ? active.value : undefined
  if (active?.onchange) {
    active.onchange = null
  }
  sheet.replaceChildren(make("table", {}, make("thead", {}, make("tr", {}, ...headings)), make("tbody", {}, ...lines)))
  const again = active && root.getElementById(active.id)
  again?.focus({preventScroll: true})
  if (again?.select && typed) {
    again.value = typed
  } else {
    again?.select?.()
  }
}
draw()
