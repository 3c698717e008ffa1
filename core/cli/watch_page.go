package cli

import (
	"cmp"
	_ "embed"
	"fmt"

	"net/http"
	"slices"
	"time"

	g "maragu.dev/gomponents"
	h "maragu.dev/gomponents/html"

	"github.com/lancecompact/lancecompact/core"
)

//go:embed watch_page.css
var pageStyle string

func pageHandler(status func() core.WatchStatus) http.HandlerFunc {
	return func(response http.ResponseWriter, _ *http.Request) {
		response.Header().Set("Content-Type", "text/html; charset=utf-8")
		response.Header().Set("Content-Security-Policy", "default-src 'none'; style-src 'unsafe-inline'; img-src data:; frame-ancestors 'none'")
		response.Header().Set("Cache-Control", "no-store")
		// It fails only if the reader has gone.
		_ = page(status()).Render(response)
	}
}

// page is built from nodes, since a template would keep the linker from dropping unused methods.
func page(status core.WatchStatus) g.Node {
	head := h.Head(
		h.Meta(h.Charset("utf-8")), h.Meta(h.Name("viewport"), h.Content("width=device-width, initial-scale=1")),
		h.Meta(g.Attr("http-equiv", "refresh"), h.Content("15")), h.Link(h.Rel("icon"), h.Href("data:,")),
		h.TitleEl(g.Text("lancecompact watch")), h.StyleEl(g.Raw(pageStyle)),
	)
	title := h.H1(g.Text("lancecompact watch "), h.Small(g.Text(core.Version)))
	return h.Doctype(h.HTML(h.Lang("en"), head, h.Body(title, headline(status), h.Ul(g.Map(status.Roots, rootItem)), tableOfTables(status))))
}

// classed is an element that holds one line of anybody's text.
func classed(element func(...g.Node) g.Node, class, text string) g.Node {
	return element(g.If(class != "", h.Class(class)), g.Text(oneLine(text)))
}

func headline(status core.WatchStatus) g.Node {
	figure := func(name, class, value string) g.Node { return h.Div(h.Dt(g.Text(name)), classed(h.Dd, class, value)) }
	counts := map[string]int64{}
	for _, t := range status.Tables {
		counts[t.State]++
	}
	states := g.Map(tableStates, func(state string) g.Node {
		if counts[state] == 0 {
			return figure(state, "", "0")
		}
		return figure(state, state, number(counts[state]))
	})
	all := status.Totals
	return h.Dl(states, figure("runs", "", number(all.Runs)), figure("written", "", size(all.BytesWritten)), figure("freed", "", size(all.BytesRemoved)))
}

func notes(failure string, warnings []string, note func(class, text string) g.Node) g.Node {
	return g.Group{g.If(failure != "", note("failing", failure)), g.Map(warnings, func(text string) g.Node { return note("warning", text) })}
}

func rootItem(root core.RootStatus) g.Node {
	searched := "not searched yet"
	if !root.LastPoll.IsZero() {
		searched = "searched " + relative(root.LastPoll)
	}
	return h.Li(classed(h.B, "", root.Name), g.Text(" "), classed(h.Span, "dim", searched),
		notes(root.Error, root.Warnings, func(class, text string) g.Node { return classed(h.Div, class, text) }))
}

func tableOfTables(status core.WatchStatus) g.Node {
	if len(status.Tables) == 0 {
		return classed(h.P, "dim", "No table has been found yet.")
	}
	slices.SortStableFunc(status.Tables, func(a, b core.TableStatus) int { return cmp.Compare(min(1, b.Failures), min(1, a.Failures)) })
	names := func(attribute g.Node, names ...string) g.Node {
		return g.Map(names, func(name string) g.Node { return h.Th(attribute, g.Text(name)) })
	}
	head := h.THead(h.Tr(names(nil, "Table", "Health"), names(h.Class("number"), "Rows", "Deleted", "Unindexed", "Size"),
		names(h.ColSpan("2"), "Fragments", "Written"), names(nil, "Last action", "Next action")))
	return h.Div(h.Class("scroll"), h.Table(head, g.Map(status.Tables, func(t core.TableStatus) g.Node { return tableRows(t, len(status.Roots) > 1) })))
}

func tableRows(t core.TableStatus, showsRoot bool) g.Node {
	name := h.Td(h.Class("name"), h.Title(oneLine(t.URI)), g.Text(oneLine(t.Name)), g.If(showsRoot, classed(h.Div, "dim", t.Root)))
	last := h.Td(classed(h.Span, "dim", "none yet"))
	if t.LastAction != "" {
		last = actionCell(t.LastAction, t.LastActionAt)
	}
	return h.TBody(h.Tr(name, classed(h.Td, t.State, t.State), figureCells(t), last, actionCell(t.NextAction, t.NextActionAt)),
		notes(t.Error, t.Warnings, func(class, text string) g.Node {
			return h.Tr(h.Td(h.ColSpan("12"), h.Class("note "+class), g.Text(oneLine(text))))
		}))
}

func actionCell(action string, at time.Time) g.Node {
	return h.Td(g.Text(oneLine(action)), g.If(!at.IsZero(), g.Group{g.Text(" "), classed(h.Span, "dim", relative(at))}))
}

func figureCells(t core.TableStatus) g.Node {
	if t.Version == 0 {
		return h.Td(h.ColSpan("8"), h.Class("dim"), g.Text("not read"))
	}
	figures := func(texts ...string) g.Node {
		return g.Map(texts, func(text string) g.Node { return classed(h.Td, "number", text) })
	}
	chart := func(label, class, path string) g.Node {
		box := g.Attr("viewBox", fmt.Sprintf("0 0 %g %g", chartWidth, chartHeight))
		return h.Td(h.SVG(box, h.Role("img"), h.Aria("label", label), g.El("path", h.Class(class), g.Attr("d", path))))
	}
	return g.Group{
		figures(number(t.Rows), number(t.DeletedRows), number(t.UnindexedRows), size(t.Bytes), number(t.Fragments)),
		chart("Fragments before and after each run", "line", fragmentLine(t.History)),
		figures(size(t.BytesWritten)), chart("Bytes written by each run", "bars", writtenBars(t.History)),
	}
}

func relative(at time.Time) string {
	gap, text := time.Until(at).Abs(), ""
	switch {
	case gap < time.Minute:
		text = fmt.Sprintf("%.0f s", gap.Seconds())
	case gap < time.Hour:
		text = fmt.Sprintf("%.0f min", gap.Minutes())
	default:
		text = fmt.Sprintf("%.0f h", gap.Hours())
	}
	if at.After(time.Now()) {
		return "in " + text
	}
	return text + " ago"
}
