package form

import "time"

// A page that cooperates is never waited for: each step follows an event. These
// bound the waits for things that may not come.
const (
	loadPatience = 2 * time.Second        // for scripts that are still loading when the form is there
	restGap      = 200 * time.Millisecond // with no request, after which a page has come to rest
	restPatience = 3 * time.Second        // for the calls of a page that polls for ever
	shortCalm    = 300 * time.Millisecond // for a page to react to a click
	calm         = time.Second            // for a page to move on by itself
	longCalm     = 5 * time.Second        // before concluding that nothing more will happen
	busyPatience = 5 * time.Second        // added to those while requests keep coming
	tick         = 100 * time.Millisecond // catches what fires no event, such as a fade-in
)

// pace holds the times from which the waits count.
type pace struct {
	moved      time.Time // something was done, or the view changed
	entered    time.Time // something was done, or another page came
	responsive time.Time // the page last answered a script
}

func (p *pace) act() {
	now := time.Now()
	*p = pace{moved: now, entered: now, responsive: now}
}

func (p *pace) see(old, now view) {
	switch {
	case old.top.frame != now.top.frame, old.top.route() != now.top.route():
		p.act()
	case old.outline() != now.outline():
		p.moved = time.Now()
	}
}

func (d *driver) isBusy(gap time.Duration) bool {
	return d.status.Loading || d.status.Calling || time.Since(d.status.Active) < gap
}

// awaitsAnswer reports whether the form has been sent, and the site has not answered.
func (d *driver) awaitsAnswer() bool {
	// A page that hashes the password gets no answer that can be told, and the next may post for ever.
	samePage := d.entry.page.frame == d.view.top.frame && d.entry.page.route() == d.view.top.route()
	return d.status.Posting && d.entry.submitted() && !d.answer.came && samePage
}

// calmFor reports whether the page has stood still for span.
func (d *driver) calmFor(span time.Duration) bool {
	still := time.Since(d.pace.moved)
	switch {
	case still < span, d.status.Navigating:
		return false
	case span >= calm && d.awaitsAnswer():
		return false
	}
	return !d.isBusy(min(span, calm)) || still >= span+busyPatience
}

// atRest reports whether the page has drawn itself and made its first calls.
func (d *driver) atRest() bool {
	here := time.Since(d.pace.entered)
	switch {
	case d.status.Navigating, d.awaitsAnswer():
		return false
	case d.status.Loading, !d.view.Parsed:
		return here >= 2*longCalm
	case here >= restPatience:
		return true
	case d.view.Blank && d.view.Scripted:
		return d.calmFor(calm)
	}
	return time.Since(d.pace.moved) >= restGap && !d.isBusy(restGap)
}

// loaded reports whether the page's scripts have had their chance to take over
// its controls.
func (d *driver) loaded() bool {
	still := time.Since(d.pace.moved)
	complete := d.view.Parsed && !d.status.Loading
	if complete || still >= loadPatience {
		d.search.loaded = d.view.frame
	}
	arriving := d.view.Arriving && still < calm
	return d.search.loaded == d.view.frame && !d.status.Navigating && !arriving
}
