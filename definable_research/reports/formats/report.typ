// The report arrives as JSON, so none of its text is ever read as Typst markup.
#let report = json(bytes(sys.inputs.report))
#let accent = rgb(report.accent)
#let muted = rgb("59636e")

#set document(title: report.title)
#set page(paper: "a4", margin: (x: 25mm, y: 24mm), numbering: "1")
#set text(font: report.fonts, size: if report.dense { 10pt } else { 11pt }, lang: report.language, fill: rgb("1d2329"))
#set par(leading: if report.dense { 0.95em } else { 0.68em }, spacing: if report.dense { 1.5em } else { 1.15em })
#set list(indent: 0.4em, spacing: if report.dense { 1.1em } else { 0.85em })
#show heading: set text(size: 13pt)
#show heading: set block(above: 1.7em, below: 0.9em)
#show raw: set text(font: ("DejaVu Sans Mono", ..report.fonts))
#show link: set text(fill: accent)

#let span(it) = {
  let shown = if it.url == "" { text(it.text) } else { link(it.url, text(it.text)) }
  if it.kind == "code" { raw(it.text) }
  else if it.kind == "italic" { emph(shown) }
  else if it.kind == "bold" { strong(shown) }
  else if it.kind == "warning" { text(fill: rgb("b3261e"), strong(shown)) }
  else if it.kind == "citation" { sym.wj + super(typographic: false, size: 0.7em, shown) }
  else { shown }
}
#let spans(all) = all.map(span).join()

#let chart(it) = {
  let (header, ..rows) = it.rows.map(row => row.map(cell => spans(cell.map(part => {
    part + if part.kind == "citation" { (kind: "link") } else { (:) }
  }))))
  let widths = (auto,) * header.len()
  for (at, bar) in it.bars.enumerate() {
    rows.at(at).at(-2) = rect(width: bar * 100%, height: 0.7em, fill: accent)
  }
  widths.at(-2) = 1fr
  block(sticky: true, strong(spans(it.spans)))
  table(
    columns: widths, align: horizon, inset: 6pt, stroke: (_, _) => (bottom: 0.5pt + rgb("d9dee4")),
    table.header(..header.map(cell => text(size: 0.85em, fill: muted, cell))), ..rows.flatten(),
  )
}

#for it in report.blocks {
  if it.kind == "title" {
    block(below: 1.4em, text(size: 20pt, weight: "bold", spans(it.spans)))
  } else if it.kind == "heading" {
    heading(spans(it.spans))
  } else if it.kind == "verdict" {
    let colour = rgb(report.verdict)
    block(width: 100%, inset: 10pt, below: 1.6em, fill: rgb("f6f7f9"), stroke: (left: 3pt + colour), {
      set text(size: 0.92em)
      text(fill: colour, span(it.spans.first()))
      linebreak()
      spans(it.spans.slice(1))
    })
  } else if it.kind == "bullet" {
    list.item(spans(it.spans))
  } else if it.kind == "reference" {
    set text(size: 0.9em)
    block(spacing: 0.95em, grid(columns: (2.4em, 1fr), span(it.spans.first()), spans(it.spans.slice(1))))
  } else if it.kind == "table" {
    chart(it)
  } else if it.kind == "picture" {
    block(breakable: false, width: 100%, below: 1.6em, align(center, {
      image("picture.svg", height: 70mm)
      text(size: 0.8em, fill: muted, spans(it.spans))
    }))
  } else {
    par(spans(it.spans))
  }
}
