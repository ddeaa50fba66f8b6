package errclass

import (
	"cmp"
	"io"
	"net/url"
	"slices"
	"time"

	"github.com/safedelete/safedelete/internal/errtree"
	"github.com/safedelete/safedelete/internal/report"
)

// finding is what a subtree holds.
type finding struct {
	classes classSet
	delay   time.Duration
	codes   []string
	hint    string
	// detail is the first that the author has marked as safe.
	detail string
	read   bool
}

func (f finding) join(g finding) finding {
	return finding{
		classes: f.classes | g.classes, delay: max(f.delay, g.delay), codes: append(f.codes, g.codes...),
		hint: cmp.Or(f.hint, g.hint), detail: cmp.Or(f.detail, g.detail), read: f.read || g.read,
	}
}

func (f finding) summary() string {
	const maxBytes = 256
	summary := f.classes.class().String()
	if len(f.codes) > 0 {
		slices.Sort(f.codes)
		summary += " (" + report.Cut(report.JoinFirst(slices.Compact(f.codes), ", "), maxBytes) + ")"
	}
	detail := report.Cut(report.OneLine(f.detail), maxBytes)
	switch {
	case detail == "":
		return summary
	case summary == Unknown.String():
		return detail
	}
	return detail + ": " + summary
}

// walk is one traversal of an error tree.
type walk struct {
	rules     []Rule
	wantCodes bool // Codes cost allocations, and only summaries need them.
	visited   int
}

func (w *walk) run(err error) finding { return w.visit(err, 0, false) }

// visit judges a subtree. inTransport says that it lies beneath a *url.Error,
// where the target API gave no answer: a NotFound there comes from a token
// exchange or a context's cause.
func (w *walk) visit(err error, depth int, inTransport bool) finding {
	w.visited++
	if err == nil || depth > errtree.MaxDepth || w.visited > errtree.MaxNodes {
		return w.found(Verdict{}, inTransport)
	}
	if e, ok := err.(*explained); ok {
		f := w.visit(e.cause, depth+1, inTransport)
		f.detail = cmp.Or(e.detail, f.detail)
		return f
	}
	if m, ok := err.(*marked); ok {
		f, inner := w.found(m.verdict, inTransport), w.visit(m.error, depth+1, inTransport)
		if f.delay == 0 {
			f.delay = inner.delay
		}
		if f.codes == nil {
			f.codes = inner.codes
		}
		f.detail = cmp.Or(f.detail, inner.detail)
		if f.classes == inner.classes {
			f.hint = cmp.Or(f.hint, inner.hint)
		}
		return f
	}
	if v, ok := w.judge(err); ok {
		return w.found(v, inTransport)
	}
	if inTransport && err == io.EOF {
		return w.found(Verdict{Class: Transient, Code: "EOF"}, inTransport)
	}
	if !inTransport && errtree.IsPlain(err) {
		return finding{classes: plain}
	}
	if _, ok := err.(*url.Error); ok {
		inTransport = true
	}

	branches, cause := errtree.Causes(err)
	var all finding
	for _, branch := range branches {
		if branch != nil {
			all = all.join(w.visit(branch, depth+1, inTransport))
		}
	}
	if all.classes != 0 {
		return all
	}
	return w.visit(cause, depth+1, inTransport)
}

func (w *walk) judge(err error) (v Verdict, ok bool) {
	defer func() {
		if recover() != nil {
			v, ok = Verdict{}, true
		}
	}()
	for _, rule := range w.rules {
		if v, ok := rule(err); ok {
			return v, true
		}
	}
	if v, ok := kubernetes(err, w.wantCodes); ok {
		return v, true
	}
	return standard(err)
}

func (w *walk) found(v Verdict, inTransport bool) finding {
	if !v.Class.valid() || inTransport && v.Class == NotFound {
		v.Class = Unknown
	}
	f := finding{classes: 1 << v.Class, delay: max(v.RetryAfter, 0), detail: v.Detail, read: v.Read}
	if !inTransport {
		f.hint = v.Hint
	}
	if w.wantCodes && v.Code != "" {
		f.codes = []string{v.Code}
	}
	return f
}
